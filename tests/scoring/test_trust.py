import pytest

from qss.documents import operations as op
from qss.scoring import trust
from tests.world import checks


def scores(world):
    return {name: (row.cqs, row.upstream_score, row.trust_score) for name, row in world.listed().items()}


def test_the_worked_example(example):
    assert scores(example) == {
        "sales.orders": (100, None, 100),
        "risk.exposure": (66.67, 100, 66.67),
        "aml.screening": (80, 73.33, 58.67),
        "reporting.report": (None, 78.67, 78.67),
    }
    screening = example.show("aml.screening")
    (risk,) = screening.upstream_risks
    assert screening.status == "critical"
    assert (risk.dataset, risk.domain, risk.hops, risk.impact) == ("risk.exposure", "risk", 1, -21.33)
    assert (risk.path, risk.failing_checks) == (["risk.exposure", "aml.screening"], ["c2"])
    assert [(loss.cause, loss.points) for loss in screening.losses] == [("c4", 20), ("risk.exposure", 21.33)]
    assert example.holds(inputs_of="reporting.report")


def test_the_worked_example_under_blend(example):
    example.policy("defaults: {model: blend}")
    assert example.trust() == {
        "sales.orders": 100,
        "risk.exposure": 76.67,
        "aml.screening": 78,
        "reporting.report": 78.67,
    }
    assert example.show("aml.screening").upstream_risks[0].impact == -8


def test_the_worked_example_with_a_gating_failure(example):
    example.result("risk.exposure", "ppF")
    assert example.trust() == {"sales.orders": 100, "risk.exposure": 0, "aml.screening": 16, "reporting.report": 36}
    assert example.show("risk.exposure").cqs == 66.67


def test_each_domain_picks_its_own_model(example):
    example.policy("domains: {aml: {model: blend, alpha: 0.5}}")
    assert (example.trust()["aml.screening"], example.trust()["risk.exposure"]) == (76.67, 66.67)


def test_a_diamond_counts_a_fault_once(world):
    world.edges("a > b > d", "a > c > d")
    world.result("a", "pf")
    assert world.trust()["d"] == 68


def test_healthy_parents_do_not_dilute_a_broken_one(world):
    world.edges(*(f"p{number} > child" for number in range(100)))
    world.ingest([{"dataset": f"p{number}", "checks": checks("p" if number else "f")} for number in range(100)])
    assert world.trust()["child"] == 20


def test_a_cycle_never_returns_a_fault_to_its_origin(world):
    world.edges("a > b > a", "far > near > b", "a > a")
    world.result("a", "ffffp")
    world.result("far", "pf")
    assert world.show("a").upstream_score == 74.4
    assert "cycle" in world.show("a").warnings
    assert [finding.datasets for finding in world.findings("cycle")] == [["a", "b"]]


def test_a_dataset_built_only_from_itself_has_no_upstream_score(world):
    world.edges("a > a")
    world.result("a", "pf")
    assert scores(world) == {"a": (50, None, 50)}


def test_a_risk_ends_at_max_hops_and_a_block_does_not(world):
    world.edges(" > ".join(f"t{number:02}" for number in range(12)))
    world.result("t00", "E")
    tenth, eleventh = world.show("t10"), world.show("t11")
    assert (tenth.trust_score, tenth.status, tenth.blocked_by) == (89.26, "critical", ["t00"])
    assert (eleventh.trust_score, eleventh.status, eleventh.blocked_by) == (None, "critical", ["t00"])


def test_scores_meet_thresholds_at_two_decimals(world):
    world.result(
        "a", [{"name": "x", "status": "passed", "weight": 59.996}, {"name": "y", "status": "failed", "weight": 40.004}]
    )
    assert (world.show("a").trust_score, world.show("a").status) == (60, "degraded")
    assert not world.holds("a")


def test_weights_multiply(world):
    world.policy("defaults: {weights: {accuracy: 3}}")
    world.result(
        "a",
        [
            {"name": "sum", "status": "failed", "dimension": "accuracy", "weight": 2, "severity": "warning"},
            {"name": "key", "status": "passed", "dimension": "uniqueness"},
            {"name": "fyi", "status": "failed", "severity": "info"},
            {"name": "off", "status": "skipped", "dimension": "timeliness"},
        ],
    )
    assert (world.show("a").cqs, world.show("a").dimensions) == (25, {"accuracy": 0, "uniqueness": 100})


@pytest.mark.parametrize("listed", [[], checks("s"), [{"name": "x", "status": "passed", "severity": "info"}]])
def test_nothing_to_divide_by_is_not_a_perfect_score(world, listed):
    world.result("a", listed)
    assert (world.show("a").cqs, world.show("a").status) == (None, "unverified")


def test_a_gating_check_blocks_even_with_no_weight(world):
    world.result("a", [{"name": "x", "status": "failed", "weight": 0, "gating": True}])
    assert (world.show("a").cqs, world.show("a").trust_score, world.holds("a")) == (None, 0, True)


def test_an_opted_out_domain_shows_nothing_and_lets_risk_through(world):
    world.edges("sales.a > hr.b > finance.c")
    world.result("sales.a", "pf")
    world.result("hr.b", "F")
    world.policy("domains: {hr: {scoring: false}}")
    hidden, consumer = world.show("hr.b"), world.show("finance.c")
    assert (hidden.status, hidden.cqs, hidden.upstream_score, hidden.trust_score) == ("unavailable", None, None, None)
    assert hidden.checks == hidden.upstream_risks == []
    assert (consumer.trust_score, consumer.blocked, consumer.unavailable_upstreams) == (68, False, ["hr.b"])


def test_risks_are_worst_first_with_ties_by_id_and_five_by_default(world):
    world.edges(*(f"{name} > z" for name in "gfedcba"))
    for name in "abcdefg":
        world.result(name, "ff" if name == "e" else "pf")
    assert [risk.dataset for risk in world.show("z").upstream_risks] == list("eabcd")
    assert [world.show("z", risks=number).more_upstream_risks for number in (6, 7)] == [True, False]


def test_the_critical_path_leads_from_the_lowest_trust(example):
    report = example.show("reporting.report")
    assert (report.critical_path_score, report.critical_path) == (58.67, ["aml.screening", "reporting.report"])


def test_the_domain_index_leaves_out_the_unverified_and_shows_coverage(world):
    world.edges("risk.a > risk.b > risk.c > risk.d")
    world.result("risk.a", "pf")
    world.result("risk.b", "p")
    (risk,) = world.call(op.DOMAINS).items
    assert (risk.trust_index, risk.coverage, risk.datasets) == (55, 0.5, 4)


def test_a_critical_dataset_without_a_suite_is_a_violation(example):
    example.policy("defaults: {critical: [reporting.*, sales.orders]}")
    assert [name for domain in example.call(op.DOMAINS).items for name in domain.violations] == ["reporting.report"]
    assert "violation" in example.show("reporting.report").warnings
    example.result("reporting.report", "p")
    assert example.findings("violation") == []


def test_the_smallest_loss_upstream_is_a_risk(world):
    world.edges("a > b")
    world.result("a", "f" + "p" * 199)
    assert [(risk.dataset, risk.impact) for risk in world.show("b").upstream_risks] == [("a", -0.4)]


def test_on_a_cycle_a_datasets_own_failure_hides_no_milder_one_from_outside(world):
    world.edges("z.mild > b.loop > a.worst > b.loop")
    world.result("a.worst", "f")
    world.result("z.mild", "pf")
    assert world.listed()["a.worst"].upstream_score == 68


def test_no_score_is_published_as_minus_zero():
    assert str(trust.shown(-1e-12)) == "0.0"
