"""Only a real pass of the same check, on the same data source, by a later try, ends a failure."""

from itertools import permutations

import pytest

from qss.documents import operations as op
from qss.model.errors import InvalidInput
from tests.artifacts import Project, data_test, manifest, model, node, run_results
from tests.events import asserted, dataset, event
from tests.gx_documents import expectation, validation
from tests.world import checks, codes, hours

STAGE, MART, TEST = model("stg", "table", "raw"), model("mart", "incremental", "stg"), data_test("t", "stg")
NO_ROWS = [checks("P")[0] | {"rows_checked": 0}]
NO_PASSES = [
    {"checks": []},
    {"checks": NO_ROWS},
    {"checks": [*NO_ROWS, checks(".p")[0] | {"rows_checked": 5}]},
    {"checks": checks("P"), "empty_batch": True},
    {"checks": checks("P"), "sampled": True},
    {"checks": checks("P"), "data_source": "south"},
]


@pytest.mark.parametrize("no_pass", NO_PASSES)
def test_what_is_no_pass_in_any_order(world, no_pass):
    story = [{"checks": checks("P")}, {"checks": checks("F")}, no_pass]
    for number, order in enumerate(permutations(range(3))):
        for at in order:
            world.ingest({"dataset": f"t{number}", "time": hours(at - 9), "data_source": "north"} | story[at])
        assert world.holds(f"t{number}")
        world.result(f"t{number}", "P", data_source="north")
        assert not world.holds(f"t{number}")


def test_a_pass_on_no_rows_is_the_newest_word_on_a_check_that_was_passing(world):
    world.result("a", "P", time=hours(-9))
    world.result("a", NO_ROWS, time=hours(-1))
    document = world.show("a")
    assert (document.cqs, document.validated_at, "empty_batch" in document.warnings) == (100, hours(-1), True)


@pytest.mark.parametrize(
    ("changes", "bad", "good"),
    [
        ({"kind": "expect_table_row_count_to_equal"}, {"observed_value": 3}, {"observed_value": 0}),
        (
            {"row_condition": "x"},
            {"element_count": 3, "unexpected_count": 3},
            {"element_count": 0, "unexpected_count": 0},
        ),
    ],
)
def test_a_gx_check_that_is_met_by_having_no_such_rows_can_pass(world, changes, bad, good):
    other = [expectation(column="b", result={"element_count": 9, "unexpected_count": 0})] * ("kind" not in changes)
    for at, result in ((-9, bad), (-8, good)):
        one = expectation(success=result is good, result=result, config={"meta": {"gating": True}}, **changes)
        world.ingest(validation([one, *other], at=at), map=["customers=a"])
        assert world.holds("a") == (result is bad)


def test_two_gx_data_sources_keep_apart_and_say_so(world):
    def run(source, passed, at):
        where = {"batch_spec": {"table_name": "customers"}, "active_batch_definition": {"datasource_name": source}}
        return world.ingest(
            validation([expectation(success=passed, config={"meta": {"gating": True}})], at=at, **where)
        )

    run("north", False, -9)
    assert "still fails in north, which a run in south cannot clear" in run("south", True, -8).notices[0]
    assert " in north failed" in world.gate("customers").reasons[0].message
    assert "north and south" in world.findings("several_data_sources")[0].message
    run("north", True, -7)
    assert not world.holds("customers")


def test_a_result_that_names_no_data_source_is_replaced_by_one_that_does(world):
    world.result("a", ".p", data_source="dev", partial=True)
    world.result("a", "F", partial=True)
    world.result("a", "P", data_source="prod", partial=True)
    assert not world.holds("a")


def test_a_time_in_the_future_counts_as_its_arrival_and_only_once(world):
    ahead = {"dataset": "a", "time": hours(8), "checks": checks("P")}
    world.ingest(ahead)
    world.result("a", "F")
    world.wait("1m")
    assert (world.ingest(ahead).duplicates, world.holds("a")) == (1, True)
    world.result("b", "P", time=hours(4 / 60))
    assert world.show("b").validated_at == hours(4 / 60)


def test_a_future_event_does_not_outrank_the_next(world):
    world.ingest(event(["a.old"], ["a.out"], at=8))
    world.wait("1h")
    world.ingest(event(["a.new"], ["a.out"], at=1))
    assert world.lineage() == {"postgres://db/a.new > postgres://db/a.out"}


def test_a_dbt_run_whose_clock_is_ahead_keeps_the_order_of_its_steps(world):
    project = Project(world, model("stg", "view", "raw"), MART, TEST)
    project("test", "t:fail")
    real, clock = world.now, world.service.clock
    world.service.clock = lambda: real + (hours(1) - hours(0))
    project("build", "stg:success t:pass mart:success", after="9h")
    assert world.held("stg", "mart") == set()
    world.now, world.service.clock = world.service.clock(), clock
    project("test", "t:fail")
    assert world.holds("stg")


@pytest.fixture
def project(world):
    project = Project(world, STAGE, MART, TEST)
    project("build", "stg:success t:pass mart:success")
    project("build", "stg:success t:fail mart:skipped")
    return project


@pytest.mark.parametrize("arguments", [{"empty": True}, {"sample": "3 days"}, {"target": "staging"}])
def test_a_dbt_run_on_other_rows_clears_nothing(world, project, arguments):
    project("build", "stg:success t:pass mart:success", **arguments)
    assert world.holds("stg")
    project("build", "stg:success t:pass")
    assert not world.holds("stg")


@pytest.mark.parametrize("tested", ["stg", "view", "copy"])
def test_a_test_of_what_an_empty_run_left_behind_clears_nothing(world, tested):
    project = Project(
        world, STAGE, model("view", "view", "stg"), model("copy", "table", "view"), data_test("t", tested)
    )
    project("build", "stg:success view:success copy:success t:fail")
    project("run", "stg:success", empty=True)
    project("run", "view:success copy:success")
    project("test", "t:pass")
    assert world.holds(tested)
    project("run", "stg:success copy:success")
    project("test", "t:pass")
    assert not world.holds(tested)


def test_fusion_shows_an_empty_run_only_in_its_sql(world, project):
    project.version = "2.0.0-preview.145"
    project("test", "t:pass", row={"compiled_code": "select id from (select * from db.main.stg where false limit 0)"})
    assert world.holds("stg")
    report = project("test", "t:pass")
    assert (world.holds("stg"), "Fusion does not record --empty" in report.notices[0]) == (False, True)


def test_a_build_on_another_target_cleans_nothing(world, project):
    project("run", "mart:success")
    project("build", "stg:success t:pass")
    project("run", "mart:success", full_refresh=True, target="staging")
    assert world.holds("mart")
    project("run", "mart:success", full_refresh=True)
    assert not world.holds("mart")


@pytest.mark.parametrize("successor", [{}, {"kind": "unique"}, {"column": "key"}])
def test_an_edited_test_inherits_the_failure_until_it_has_run(world, project, successor):
    project.nodes[-1] = data_test("edited", "stg", **successor)
    project("parse")
    assert world.gate("stg").reasons[0].checks == ["edited"]
    project("build", "stg:success edited:pass mart:success")
    assert world.held("stg", "mart") == set()


def test_an_edited_test_keeps_the_time_since_which_a_view_was_bad(world):
    project = Project(world, model("stg", "view", "raw"), MART, model("late", "table", "stg"), TEST)
    project("build", "stg:success t:pass mart:success")
    project("run", "late:success")
    project("test", "t:fail")
    project.nodes[-1] = data_test("edited", "stg")
    project("test", "edited:pass")
    assert world.held("stg", "mart", "late") == {"late"}


def test_a_test_that_is_deleted_with_no_successor_is_retired(world, project):
    project("run", "mart:success")
    project.nodes[-1] = data_test("unrelated", "stg", kind="unique", column="key")
    project("parse")
    assert world.held("stg", "mart") == set()


def test_other_projects_public_models_do_not_hide_a_developers_target(world):
    public = [node(f"model.core.m{number}", path="", config={"materialized": "view"}) for number in range(3)]
    own = node("model.p.own", *(one["unique_id"] for one in public))
    world.ingest(manifest(*public, own))
    assert len(world.lineage()) == 3
    with pytest.raises(InvalidInput, match="another target"):
        world.ingest(manifest(*public, own | {"schema": "dev"}, at=-9))


def test_a_source_that_is_missing_from_a_freshness_run_no_longer_passes(world):
    limits = {"freshness": {"error_after": {"count": 1, "period": "day"}}}
    project = Project(world, *(node(f"source.p.{name}", **limits) for name in ("a", "b", "late", "apart")))
    project("freshness", "apart:pass")
    project("freshness", "a:pass b:pass late:error")
    assert "such as source.p.b" in project("freshness", "a:pass").notices[0]
    statuses = [world.statuses(name)["source freshness"] for name in ("a", "b", "late", "apart")]
    assert statuses == ["passed", "errored", "failed", "passed"]
    assert (world.held("b", "late"), codes(world.gate("b").warnings)) == ({"late"}, ["degraded"])
    project("freshness", "a:pass b:pass")
    assert world.show("b").status == "healthy"


@pytest.mark.parametrize("jobs", list(permutations(["db.shop.orders.build.test", "db.shop.orders.test"])))
def test_dbts_integration_names_one_test_two_ways(world, jobs):
    for at, job in enumerate(jobs):
        world.ingest(event([asserted("a.t", bool(at))], job=job, at=at - 9) | {"producer": "x/integration/dbt"})
    assert [check.status for check in world.show("a.t").checks] == ["passed"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("last", ["COMPLETE", "RUNNING"])
def test_a_run_id_that_is_used_again_is_a_later_try(world, order, last):
    tries = [event([asserted("a.t", False)], kind="FAIL", at=-9), event([asserted("a.t", True)], kind=last, at=-8)]
    for one in tries[::order]:
        world.ingest(one | {"run": {"runId": "same"}})
    assert world.statuses("a.t") == {"not_null": "passed"}


def test_a_later_event_of_a_run_leaves_the_failures_that_it_does_not_repeat(world):
    other = dataset("a.t", dataQualityAssertions={"assertions": [{"assertion": "other", "success": True}]})
    world.ingest([event([asserted("a.t", False)], kind="RUNNING", at=-9, run="r"), event([other], at=-8, run="r")])
    assert world.statuses("a.t") == {"not_null": "failed", "other": "passed"}


def test_a_retired_suite_forgets_a_data_source_that_is_gone(world):
    world.result("a", "F", data_source="old")
    world.result("a", "P", data_source="new")
    world.call(op.RETIRE, id="a", suite="default")
    world.result("a", "P", data_source="new")
    assert (world.holds("a"), world.findings("several_data_sources")) == (False, [])


def test_a_test_that_is_edited_twice_still_fails(world, project):
    for name in ("edited", "again"):
        project.nodes[-1] = data_test(name, "stg")
        project("parse")
        assert world.gate("stg").reasons[0].checks == [name]


def test_deleting_a_tables_only_test_leaves_what_it_exposed_before(world, project):
    project("run", "mart:success")
    project("build", "stg:success t:pass")
    project.nodes.pop()
    project("parse")
    assert (world.held("stg", "mart"), world.statuses("stg")) == ({"mart"}, {})


def test_a_test_of_an_emptied_table_clears_nothing_when_its_file_is_read_again(world, project):
    project("run", "stg:success", empty=True)
    project("test", "t:pass")
    old = project.results
    project("run", "stg:success")
    assert (world.ingest(old).duplicates, world.holds("stg")) == (1, True)


def test_a_missing_source_is_noticed_in_a_file_that_is_older_than_the_build_beside_it(world):
    limits = {"freshness": {"error_after": {"count": 1, "period": "day"}}}
    project = Project(world, STAGE, TEST, *(node(f"source.p.{name}", **limits) for name in "ab"))
    project("freshness", "a:pass b:pass")
    late = run_results({"source.p.a": "pass"}, at=1.5, kind="sources")
    project("build", "stg:success t:pass")
    world.ingest(late)
    assert world.statuses("b") == {"source freshness": "errored"}


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_run_id_that_is_used_again_does_not_make_its_old_pass_new(world, order):
    story = [("a", "Pp", False), ("b", "Fp", False), ("a", ".p", True)]
    for at in order:
        run, outcomes, partial = story[at]
        world.result("t", outcomes, time=hours(at - 9), run=run, batch=run, partial=partial)
    assert world.holds("t")


def test_a_gx_query_on_another_data_source_clears_nothing(world):
    for at, source in ((-9, "prod"), (-8, "dev")):
        where = {"batch_spec": {"query": "select 1"}, "active_batch_definition": {"datasource_name": source}}
        one = expectation(success=source == "dev", config={"meta": {"gating": True}})
        world.ingest(validation([one], at=at, **where), dataset="a")
    assert world.holds("a")


def test_a_gx_check_of_a_column_that_is_now_null_throughout_can_pass(world):
    for at, missing in ((-9, 8), (-8, 9)):
        counts = {"element_count": 9, "missing_count": missing, "unexpected_count": 9 - missing}
        one = expectation(missing == 9, "expect_column_values_to_be_between", counts, {"meta": {"gating": True}})
        world.ingest(validation([one], at=at), map=["customers=a"])
        assert world.holds("a") == (missing == 8)


def test_retiring_a_partitions_folder_leaves_the_other_partitions(world):
    for day in (1, 2):
        world.result(f"s3://lake/t/dt={day}", "F")
    assert (world.retire("s3://lake/t/dt=1").partition, world.holds("s3://lake/t")) == ("dt=1", True)
    world.retire("s3://lake/t/dt=2")
    assert not world.holds("s3://lake/t")
