import pytest

from qss.documents import operations as op
from qss.model.errors import InvalidInput

FULL = """
defaults: {model: product, decay: 0.8, max_hops: 10, warn_below: 80, hold_below: 60}
domains:
  finance:
    datasets: ["finance.*"]
    owners: [finance-data@example.com]
    notify: ["mailto://user:hunter2@example.com", {webhook: "https://example.com/hunter2", secret_env: HOOK}]
    model: blend
    hold_below: 70
    weights: {accuracy: 3, timeliness: 1}
    checks:
      - {dataset: finance.ledger, check: "expect_column_sum_*", gating: true}
  hr: {datasets: ["hr.*"], scoring: false}
"""


def stored(world):
    return world.call(op.POLICY).policy


def test_policy_wins_over_the_authors_meta(world):
    world.policy(FULL)
    failure = {"name": "expect_column_sum_to_be_between(x)", "status": "failed", "meta": {"gating": False}}
    world.result("finance.ledger@prod", [failure])
    world.result("finance.other", [failure])
    assert (world.show("finance.ledger").blocked, world.show("finance.other").blocked) == (True, False)
    assert world.show("finance.other").checks[0].weight == 3


def test_a_check_can_be_switched_off_and_a_later_rule_wins(world):
    world.result("a.t", "Ffp")
    world.policy(
        "defaults: {checks: [{check: 'c*', enabled: false}]}\ndomains: {a: {checks: [{check: c2, enabled: yes}]}}"
    )
    assert world.statuses("a.t") == {"c2": "passed"}


@pytest.mark.parametrize(
    ("status", "checked", "failed", "percent", "expected"),
    [
        ("failed", 1000, 10, 99, "passed"),
        ("failed", 1000, 1, 99.9, "passed"),
        ("passed", 1000, 11, 99, "failed"),
        ("passed", 1_000_000, 1, 100, "failed"),
        ("errored", 1000, 0, 99, "errored"),
        ("failed", None, None, 0, "failed"),
        ("failed", 0, 0, 0, "failed"),
    ],
)
def test_pass_percent_judges_again_from_the_counts(world, status, checked, failed, percent, expected):
    world.policy(f"defaults: {{checks: [{{check: x, pass_percent: {percent}}}]}}")
    world.result("a", [{"name": "x", "status": status, "rows_checked": checked, "rows_failed": failed}])
    assert world.statuses("a") == {"x": expected}


def test_each_partition_is_judged_again_before_the_worst_is_taken(world):
    world.policy("defaults: {checks: [{pass_percent: 90}]}")
    world.result("a", [{"name": "x", "status": "passed", "rows_checked": 10, "rows_failed": 5}], partition="mon")
    world.result("a", [{"name": "x", "status": "failed", "rows_checked": 100, "rows_failed": 1}], partition="tue")
    assert (world.show("a").checks[0].partition, world.show("a").cqs) == ("mon", 0)


def test_a_domains_rules_leave_other_domains_alone_and_doctor_says_so(example):
    report = example.policy("domains: {aml: {checks: [{dataset: risk.exposure, enabled: false}]}}")
    assert example.show("risk.exposure").cqs == 66.67
    assert report.notices == ["domains.aml.checks: 'risk.exposure' matches no dataset of that domain"]
    assert example.findings("idle_pattern")[0].message == report.notices[0]


def test_a_file_replaces_only_its_own_sections_and_history_stays(world):
    world.policy(FULL)
    world.policy("domains:\n  HR:\n")
    assert stored(world)["domains"]["HR"] == {}
    assert (set(stored(world)["domains"]), stored(world)["defaults"]["decay"]) == ({"finance", "HR"}, 0.8)
    assert world.policy("domains: {HR: {}}").changes == []
    assert [version.version for version in world.call(op.POLICY_HISTORY).items] == [2, 1]


def test_a_domain_follows_later_defaults_for_the_keys_that_it_left_out(example):
    example.policy("domains: {aml: {warn_below: 90}}")
    example.policy("defaults: {model: blend}")
    assert (example.trust()["aml.screening"], example.show("aml.screening").status) == (78, "degraded")


def test_check_shows_what_would_change_and_stores_nothing(example):
    report = example.call(op.CHECK_POLICY, files=[{"name": "p", "text": "defaults: {decay: 1}"}])
    assert report.changes == ["defaults.decay: unset -> 1.0"]
    shifts = [(shift.dataset, shift.before.trust_score, shift.after.trust_score) for shift in report.shifts]
    assert shifts == [("reporting.report", 78.67, 66.67), ("aml.screening", 58.67, 53.33)]
    assert example.call(op.POLICY_HISTORY).total == 0


def test_alert_addresses_are_never_shown(world):
    report = world.policy(FULL)
    assert "hunter2" not in report.model_dump_json() + world.call(op.POLICY_HISTORY).model_dump_json()


def test_yaml_does_not_turn_names_into_numbers_or_booleans(world):
    world.edges("2024.10 > x")
    world.policy("domains: {no: {datasets: 2024.10, stale_after: 1 day 12 Hours, model: Blend}}")
    assert (world.show("2024.10").domain, stored(world)["domains"]["no"]["stale_after"]) == ("no", "36h")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("domains:\n  a:\n    hold_bellow: 1", "line 3: domains.a.hold_bellow: unknown key; did you mean 'hold_below'"),
        ("domains:\n  a:\n    checks:\n    - check: x\n      gatng: true", r"line 5: .*checks\[0\].gatng.*'gating'"),
        ("domain: {}", "line 1: domain: unknown key; did you mean 'domains'"),
        ("domains: {a: {decay: 0.5}}", "belongs under `defaults`"),
        ("domains: {a: {notify: [{webhok: x}]}}", "webhok: unknown key; did you mean 'webhook'"),
        ("domains: {a: {notify: [{'https://example.com/x'}]}}", r"notify\[0\]: holds an unknown key"),
        ("domains: {a: {notify: [{webhook: x, events: [y]}]}}", "must be 'incident', 'hold' or 'report'"),
        ("defaults: {alpha: 0.5, beta: 0.6}", "must add up to 1"),
        ("defaults: {hold_below: 101}", "defaults.hold_below: must be less than or equal to 100"),
        ("defaults: {hold_below: .nan}", "hold_below"),
        ("defaults: {model: sum}", "must be 'product' or 'blend', not 'sum'"),
        ("defaults: {weights: {acuracy: 2}}", "weights.acuracy: must be 'accuracy'"),
        ("defaults: {freshness: 6}", "'6' is not a duration"),
        ("defaults: {rewrite: [{match: a, to: b}]}", "exactly one"),
        ("defaults: {hold_below: 1}\ndefaults: {}", "line 2: the key 'defaults' is given twice"),
        ("domains: {a: {}}\n---\ndomains: {A: {}}", "domains.a: this section is given twice"),
        ("domains: {a: {datasets: [*.x]}}", "starts with \\* in quotes"),
        ("defaults:\n\tmodel: blend", "line 2: not valid YAML"),
        ("- a", "must be a mapping"),
        ("# nothing", "holds neither"),
        ("domains: {a: {datasets: [x.*]}, b: {datasets: [X.y.*]}}", "two domains cannot claim one dataset"),
        ("domains: {a: {datasets: [risk.*]}, b: {datasets: ['*.exposure']}}", "risk.exposure is claimed by"),
        ("defaults: {aliases: {a: x, b: X}}", "would mean both"),
        ("defaults: {aliases: {a: b, b: c}}", "would mean both"),
    ],
)
def test_a_faulty_policy_is_refused_with_its_place(example, text, message):
    with pytest.raises(InvalidInput, match=f"^policy.yaml: .*{message}"):
        example.policy(text)
    assert example.call(op.POLICY_HISTORY).total == 0


def test_a_claim_is_checked_against_the_stored_domains(world):
    world.policy(FULL)
    with pytest.raises(InvalidInput, match="also claimed by the domain finance"):
        world.policy("domains: {treasury: {datasets: [finance.cash]}}")


def test_a_clash_that_comes_with_later_lineage_is_an_error_for_doctor_only(world):
    world.policy("domains: {a: {datasets: [risk.*]}, b: {datasets: ['*.exposure']}}")
    world.edges("risk.exposure > x")
    assert (world.show("risk.exposure").domain, world.call(op.DOCTOR).ok) == ("b", False)
    assert world.policy("domains: {c: {hold_below: 70}}").applied
