"""What blocks with no policy, and whom."""

import re
from datetime import timedelta

import pytest
import requests

from qss.documents import operations as op
from qss.web.app import create_app
from tests.artifacts import Project, data_test, model
from tests.events import column_checks, dataset, event, job
from tests.gx_documents import expectation, validation
from tests.world import checks, codes, hours, qss

STAGE, MART = model("stg", "table", "raw"), model("mart", "table", "stg")
PASSING = [data_test(f"ok{number}", "stg", column=f"c{number}") for number in range(9)]
ALL_PASS = " ".join(f"ok{number}:pass" for number in range(9))


@pytest.mark.parametrize(
    ("config", "status", "blocks"),
    [
        ({}, "fail", True),
        ({}, "error", True),
        ({}, "warn", False),
        ({"severity": "WARN"}, "error", False),
        ({"meta": {"gating": False}}, "fail", False),
        ({"meta": {"weight": 0}}, "fail", True),
    ],
)
def test_a_dbt_test_blocks_at_error_severity_and_changes_no_score(world, config, status, blocks):
    Project(world, STAGE, MART, data_test("t", "stg", **config), *PASSING)("test", f"t:{status} {ALL_PASS}")
    scores = world.trust()
    assert (world.holds(inputs_of="mart"), world.show("mart").blocked) == (blocks, blocks)
    assert list(world.incidents()) == ["db.main.stg"]
    world.policy("defaults: {auto_block: false}")
    assert (world.holds(inputs_of="mart"), world.trust()) == (False, scores)


@pytest.mark.parametrize(
    ("rule", "blocks"),
    [
        ("{gating: false}", False),
        ("{severity: warning}", False),
        ("{weight: 2}", True),
        ("{when_severity: Error, gating: false}", False),
        ("{when_severity: [warn, info], gating: false}", True),
    ],
)
def test_the_policy_outranks_the_tool(world, rule, blocks):
    Project(world, STAGE, data_test("t", "stg"), *PASSING)("test", f"t:fail {ALL_PASS}")
    world.policy(f"domains: {{db: {{checks: [{rule}]}}}}")
    assert world.holds("stg") == blocks


def test_when_severity_selects_by_what_the_tool_said(world):
    world.policy("defaults: {checks: [{severity: critical}, {when_severity: warning, gating: true}]}")
    world.result("a", [checks("f")[0] | {"severity": "warning"}, *checks(".f")])
    assert {check.name: check.gating for check in world.show("a").checks} == {"c0": True, "c1": False}


@pytest.mark.parametrize(("status", "blocks"), [("error", True), ("runtime error", True), ("warn", False)])
def test_freshness_blocks_past_error_after(world, status, blocks):
    project = Project(world, STAGE)
    project("freshness", "raw:pass", row={"status": status})
    assert world.show("stg").blocked == world.holds(inputs_of="stg") == blocks


def gx(world, at, passed, **changes):
    others = [expectation(column=f"c{number}") for number in range(9)]
    world.ingest(validation([expectation(success=passed, **changes), *others], at=at), map=["customers=a"])


@pytest.mark.parametrize("order", [1, -1])
def test_a_gx_expectation_blocks_once_it_has_passed_in_whichever_order_that_is_heard(world, order):
    for at, passed in [(-9, True), (-8, False), (-7, False)][::order]:
        gx(world, at, passed)
    assert (world.holds("a"), world.show("a").trust_score) == (True, 90)
    world.wait("90d")
    world.service.retention = timedelta(days=1)
    world.score()
    world.service.shared.snapshot = None
    assert world.holds("a")


def test_a_gx_expectation_that_has_never_passed_is_known_debt(world):
    gx(world, -9, False)
    gx(world, -8, False)
    assert not world.holds("a")


@pytest.mark.parametrize("changes", [{"meta": {"gating": False}}, {"severity": "warning"}])
def test_its_author_can_say_that_a_gx_expectation_does_not_block(world, changes):
    gx(world, -9, True, config=changes)
    gx(world, -8, False, config=changes)
    assert not world.holds("a")


def test_a_pass_on_no_rows_does_not_make_a_gx_expectation_block(world):
    gx(world, -9, True, result={"element_count": 0, "unexpected_count": 0})
    gx(world, -8, False)
    assert not world.holds("a")


@pytest.mark.parametrize(("severity", "blocks"), [("ERROR", True), ("warn", False), (None, False)])
def test_an_assertion_blocks_if_it_says_error(world, severity, blocks):
    assertions = [{"assertion": f"a{number}", "success": number > 0, "severity": severity} for number in range(10)]
    world.ingest(event([dataset("a.t", dataQualityAssertions={"assertions": assertions})]))
    assert world.holds("a.t") == blocks


def test_a_plain_result_blocks_only_if_it_says_gating(world):
    world.result("a", "pppppppppp")
    world.result("a", "fppppppppp")
    assert not world.holds("a")


def test_a_failed_build_is_an_incident_that_changes_no_score_and_exposes_nothing(world, hooks):
    world.policy(f"defaults: {{clear_after: 0s, notify: {hooks.route()}}}")
    project = Project(world, STAGE, model("mart", "incremental", "stg"))
    project("run", "stg:success mart:success")
    project("run", "stg:error")
    project("run", "mart:success")
    (reason,) = world.gate(inputs_of="mart").reasons
    assert "the last build failed on it" in reason.message
    assert (world.holds(inputs_of="stg"), set(world.trust().values())) == (False, {None})
    assert world.incidents() == {"db.main.stg": []}
    assert "failed: build" in hooks.take()[0]["text"]
    assert "build" in qss("show", "stg").stdout
    pages = create_app(world.service).test_client()
    assert {pages.get(f"/ui/{page}").status_code for page in ("incidents/1", "dataset?id=db.main.stg", "")} == {200}
    project("run", "stg:success")
    assert (world.held("stg", "mart"), world.incidents()) == (set(), {})


@pytest.mark.parametrize(
    ("command", "status", "arguments", "blocks"),
    [
        ("build", "partial success", {}, True),
        ("compile", "error", {}, False),
        ("parse", "error", {}, False),
        ("build", "error", {"empty": True}, False),
        ("build", "skipped", {}, False),
    ],
)
def test_only_a_real_build_can_fail(world, command, status, arguments, blocks):
    project = Project(world, STAGE, data_test("t", "stg"))
    project(command, f"stg:success t:{'skipped' if command == 'build' else 'error'}", **arguments)
    project(command, "stg:success", row={"status": status}, **arguments)
    assert world.holds("stg") == blocks


def test_a_failed_build_ends_only_on_its_own_target_or_by_a_decision(world):
    project = Project(world, STAGE)
    project("run", "stg:error", target="prod")
    project("run", "stg:success", target="ci")
    project("run", "stg:success", target="prod", empty=True)
    world.wait("90d")
    world.service.retention = timedelta(days=1)
    world.score()
    assert world.holds("stg")
    world.call(op.OVERRIDE, id="stg", checks=["build"], reason="yesterday's will do")
    assert not world.holds("stg")
    project("run", "stg:error", target="prod")
    assert world.holds("stg")


def test_a_failed_build_on_a_target_that_is_no_longer_used_is_named_and_can_be_retired(world):
    project = Project(world, STAGE)
    project("run", "stg:error")
    project("run", "stg:success", target="prod")
    assert "the last build in the default target failed" in world.gate("stg").reasons[0].message
    assert world.findings("several_data_sources")[0].datasets == ["db.main.stg"]
    world.retire("stg", suite="(builds)")
    assert not world.holds("stg")


@pytest.mark.parametrize(("status", "wait"), [("error", "1h"), ("success", "2d")])
def test_a_job_that_asks_about_its_own_output_is_not_held_by_having_failed_or_being_late(world, status, wait):
    world.policy("defaults: {built_within: {'*.stg': 1d}}")
    Project(world, STAGE)("run", f"stg:{status}")
    world.wait(wait)
    assert (world.holds("stg"), world.holds("stg", inputs_of="stg")) == (True, False)


def test_built_within_fails_a_dataset_whose_job_has_not_run(world):
    world.policy("defaults: {built_within: {'*': 26h, '*.view': 1h, '*.never': null}}")
    project = Project(world, STAGE, MART, model("view", "view", "raw"), model("never", "table", "raw"))
    project("run", "stg:success view:success")
    assert world.held("raw", "stg", "view", "never", "mart") == {"mart"}
    assert world.show("stg").status == "unverified"
    project("run", "mart:success")
    assert world.incidents() == {}
    world.wait("25.5h")
    assert (world.held("stg", "mart", "view"), list(world.incidents())) == ({"stg", "mart"}, ["db.main.stg"])
    assert not world.holds(inputs_of="stg")
    project("run", "stg:success mart:success", after="1s")
    assert world.held("stg", "mart") == set()


def warnings(number, passing=0):
    failed = [{"name": f"w{n}", "status": "failed", "severity": "warning", "columns": ["x"]} for n in range(number)]
    return failed + checks("p" * passing)


@pytest.mark.parametrize(("listed", "cqs", "own"), [(warnings(3), 0, 75), (warnings(1, 2), 80, 80)])
def test_warnings_take_at_most_25_points(world, listed, cqs, own):
    world.result("a", listed)
    document = world.show("a")
    assert (document.cqs, document.own_score, sum(loss.points for loss in document.losses)) == (cqs, own, 100 - own)


def test_failed_critical_checks_cost_in_full_beside_warnings(world):
    world.result("a", warnings(4) + checks("pf"))
    assert (world.show("a").cqs, world.show("a").own_score) == (25, 50)


@pytest.mark.parametrize("feed", ["a.src:x>x", None])
def test_warnings_all_the_way_down_hold_nobody(world, feed):
    world.ingest(job("b.mid", feed) if feed else event(["a.src"], ["b.mid"]))
    for name in ("a.src", "b.mid"):
        world.result(name, warnings(5))
    assert (world.show("b.mid").trust_score, world.holds("b.mid")) == (60, False)


@pytest.fixture
def lenient(world):
    """`old` was built before the source went bad, `new` after, and `view` is a view of `old`."""
    world.policy("domains: {reader: {hold_unexposed: false}}")
    models = [model(name, "table", "stg") for name in ("old", "new")]
    project = Project(world, STAGE, *models, model("view", "view", "old"), data_test("t", "stg"))
    project("build", "stg:success t:pass old:success new:success view:success")
    project("run", "stg:success new:success")
    project("test", "t:fail")
    return project


def test_a_consumer_may_choose_to_read_what_was_built_before_the_data_went_bad(world, lenient):
    names = ("stg", "old", "new", "view")
    assert world.held(*names) == set(names)
    assert {name for name in names if world.holds(name, consumer="reader")} == {"stg", "new"}
    assert "unexposed" in codes(world.gate("old", consumer="reader").warnings)
    lenient("run", "old:success")
    assert world.holds("view", consumer="reader")


def test_late_data_holds_that_consumer_too(world, lenient):
    lenient("run", "stg:error")
    assert world.holds("old", consumer="reader")


def test_the_job_of_another_table_that_the_failing_check_reads_may_run(world):
    models = [model("items", "table", "raw"), model("orders", "table", "items"), model("other", "table", "items")]
    tests = [data_test("fk", "items", "orders", kind="relationships"), data_test("t", "items", severity="warn")]
    project = Project(world, *models, *tests, data_test("u", "items", kind="unique"))
    project("test", "fk:fail t:warn u:pass")
    answer = world.gate(inputs_of="orders")
    assert (answer.decision, codes(answer.warnings)) == ("allow", ["repair"])
    assert (world.holds(inputs_of="other"), world.holds("orders")) == (True, True)
    project("test", "u:fail")
    assert "u" in world.gate(inputs_of="orders").reasons[0].checks


def test_a_check_reads_the_inputs_of_an_ephemeral_model_that_it_compares_with(world):
    models = model("items", "table", "raw"), model("orders", "table", "items"), model("known", "ephemeral", "orders")
    Project(world, *models, data_test("fk", "items", "known", kind="relationships"))("test", "fk:fail")
    assert (world.holds(inputs_of="orders"), world.holds("orders")) == (False, True)


@pytest.mark.parametrize(
    ("compared", "named"),
    [(["a.far"], "a.near"), (["a.near", "a.aside"], "a.aside and a.near"), (["a.near"], None), (["a.above"], None)],
)
def test_a_hold_names_the_held_jobs_that_a_comparing_check_waits_for(world, compared, named):
    world.edges("a.above > a.raw > a.near > a.far > a.below", "a.raw > a.aside")
    world.result("a.raw", [{"name": one, "status": "failed", "gating": True, "also_reads": one} for one in compared])
    (reason,) = world.gate(inputs_of="a.below").reasons
    assert re.findall("the held jobs of (.*) have run", reason.message) == [named] * bool(named)
    assert all(world.holds(inputs_of=job) for job in (named.split(" and ") if named else ()))


def test_every_inputs_of_counts_and_each_job_has_its_own_hold(world, server):
    world.edges("a.bad > b.one", "a.good > b.two", "a.bad > b.three")
    world.result("a.bad", column_checks("x:F"), time=hours(0))
    for order in (["b.one", "b.two"], ["b.two", "b.one"]):
        qss("gate", *(word for name in order for word in ("--inputs-of", name)), status=3)
    answer = requests.get(f"{server}/gate", {"inputs_of": ["b.two", "b.one", "b.three"]}).json()
    assert [reason["dataset"] for reason in answer["reasons"]] == ["a.bad"]
    assert sorted(hold.datasets for hold in world.call(op.HOLDS).items) == [["b.one"], ["b.three"]]
    qss("gate", "--inputs-of", "b.two", "--inputs-of", "nowhere", status=1)


def test_a_pass_that_an_older_action_sent_counts_as_having_passed(world):
    check = {"name": "c", "type": "expect_something", "arguments": "1234"}
    world.result("a", [check | {"status": "passed"}])
    world.result("a", [check | {"status": "failed", "auto_block": "once_passed"}])
    assert world.show("a").blocked
