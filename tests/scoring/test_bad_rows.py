"""When a dataset's data was bad, and which builds take bad rows away."""

import pytest

from qss.documents import operations as op
from tests.artifacts import Project, data_test, model
from tests.events import asserted, changed, dataset, event, job, schema
from tests.world import checks, codes, hours, qss

MART = model("mart", "incremental", "stg")


def project_on(world, kind, *more):
    return Project(world, model("stg", kind, "raw"), MART, data_test("t", "stg"), *more)


def test_a_test_is_dated_by_its_own_timing(world):
    project = project_on(world, "view")
    project("build", "stg:success t:fail mart:skipped")
    project("build", "stg:success t:pass mart:success")
    assert not world.holds("mart")


@pytest.mark.parametrize(("kind", "is_held"), [("view", True), ("table", False)])
def test_a_view_is_bad_from_its_last_pass_and_a_table_from_its_next_build(world, kind, is_held):
    project = project_on(world, kind)
    project("build", "stg:success t:pass")
    project("run", "mart:success")
    project("build", "stg:success t:fail")
    project("build", "stg:success t:pass")
    assert world.holds("mart") == is_held


def test_a_table_that_went_bad_with_no_build_is_bad_from_its_last_pass(world):
    project = project_on(world, "table")
    project("build", "stg:success t:pass")
    project("run", "mart:success")
    project("test", "t:fail")
    project("build", "stg:success t:pass")
    assert world.holds("mart")


def test_a_pass_vouches_for_its_own_run_however_long(world):
    slow = [model(f"m{number}", "view", "raw") for number in range(20)]
    project = project_on(world, "view", *slow)
    project("build", f"stg:success t:pass {' '.join(f'm{number}:success' for number in range(20))} mart:success")
    project("test", "t:fail", after="1s")
    project("test", "t:pass")
    assert (world.holds("mart"), "assumed_sound" in codes(world.gate("mart").warnings)) == (False, False)


@pytest.mark.parametrize(
    ("built_after", "failed_after", "is_held"), [("59m", "9h", False), ("61m", "9h", True), ("0s", "20s", True)]
)
def test_a_pass_vouches_for_the_first_tenth_of_the_time_and_says_so(world, built_after, failed_after, is_held):
    project = project_on(world, "view")
    project("build", "stg:success t:pass")
    project("run", "mart:success", after=built_after)
    project("test", "t:fail", after=failed_after)
    project("test", "t:pass")
    answer = world.gate("mart")
    assert (answer.decision == "hold", "assumed_sound" in codes(answer.warnings)) == (is_held, not is_held)


def test_the_last_pass_is_found_behind_many_results_of_other_checks(world):
    project = project_on(world, "view", data_test("other", "stg", column="x"))
    project("run", "mart:success")
    project("test", "t:pass")
    for _ in range(12):
        project("test", "other:pass")
    project("test", "t:fail")
    project("test", "t:pass")
    assert not world.holds("mart")


@pytest.mark.parametrize(
    ("steps", "is_held"), [(["t:error"], False), (["t:error", "stg:success"], True), (["t:fail", "t:error"], True)]
)
def test_a_test_that_only_errored_exposed_nothing_unless_its_table_was_built_since(world, steps, is_held):
    project = project_on(world, "table")
    project("build", "stg:success t:pass")
    project("run", "stg:success mart:success")
    for step in (*steps, "t:pass"):
        project("build", step)
    assert world.holds("mart") == is_held


def test_a_pass_on_an_ephemeral_model_says_nothing_of_a_table_that_was_built_from_it(world):
    models = [model("eph", "ephemeral", "raw"), model("fct", "table", "eph"), model("rpt", "view", "fct")]
    project = Project(world, *models, data_test("t", "eph"))
    project("build", "t:pass fct:success rpt:success")
    project("run", "fct:success")
    project("test", "t:fail")
    world.score()
    project("test", "t:pass")
    assert (world.held("fct", "rpt"), world.holds(inputs_of="fct")) == ({"fct", "rpt"}, False)
    assert [(one.dataset, one.state) for one in world.call(op.RECOVERY, id="1").items] == [("db.main.fct", "ready")]
    project("run", "fct:success")
    assert world.held("fct", "rpt") == set()


@pytest.mark.parametrize(
    ("test", "reaches"),
    [
        (data_test("t", "stg", column="b"), False),
        (data_test("t", "stg", column="b - a"), True),
        (data_test("t", "stg", column="b", kind="expression_is_true", arguments={"expression": "> a"}), True),
        (data_test("t", "stg", column="b", kind="expect_column_max_to_be_between", arguments={"min_value": 5}), False),
        (
            data_test("t", "stg", column="b", kind="expect_column_max_to_be_between", arguments={"min_value": "now()"}),
            True,
        ),
        (data_test("t", "eph", column="b"), True),
    ],
)
def test_a_dbt_test_is_narrowed_only_to_a_real_columns_values(world, test, reaches):
    stage = model("stg", "table", "eph") | {"compiled_code": "select a, b from db.main.raw"}
    reader = model("reader", "table", "stg") | {"compiled_code": "select a from db.main.stg"}
    Project(world, model("eph", "ephemeral", "raw"), stage, reader, test)("test", "t:fail")
    assert world.holds(inputs_of="reader") == reaches


def test_a_snapshot_keeps_bad_rows_until_a_steward_closes_the_incident(world):
    project = project_on(world, "table", model("history", "snapshot", "stg"))
    project("build", "stg:success history:success t:fail")
    world.score()
    project("build", "stg:success t:pass history:success", full_refresh=True)
    assert world.holds("history")
    assert "correct its rows, then `qss close 1`" in qss("recovery", "1").stdout
    world.call(op.CLOSE, id="1", reason="corrected")
    assert not world.holds("history")


def test_a_materialization_of_ones_own_is_assumed_to_rebuild(world):
    project = project_on(world, "table", model("own", "insert_by_period", "stg"))
    project("build", "stg:success own:success t:fail")
    project("build", "stg:success t:pass own:success")
    assert (world.holds("own"), "assumed_rebuilt" in world.show("own").warnings) == (False, True)


def written(output, at, spark=False, name="load", sql=None, inputs=(), **options):
    said = event([dataset("a.src", schema=schema("x")), *inputs], [output], at=at, job=name, **options)
    said["job"]["facets"] = {"jobType": {"integration": "SPARK" if spark else "OTHER"}, "sql": sql and {"query": sql}}
    return said


def partition(value):
    condition = {"outputCondition": {"partitions": [{"dimensions": {"day": value}}]}}
    return changed("b.out", "OVERWRITE") | {"outputFacets": {"subset": condition}}


def filtered():
    output = job("b.out", "a.src:x>x", "a.src:x>*")["outputs"][0]
    output["facets"]["columnLineage"]["dataset"][0]["transformations"] = [{"type": "INDIRECT", "subtype": "FILTER"}]
    return output | {"facets": output["facets"] | changed("b.out", "OVERWRITE")["facets"]}


OVERWRITE, CREATE = changed("b.out", "OVERWRITE"), changed("b.out", "CREATE")
STATIC = {"spark_properties": {"properties": {"spark.sql.sources.partitionOverwriteMode": "STATIC"}}}


@pytest.mark.parametrize(
    ("first", "then", "outcome"),
    [
        ("b.out", {"output": OVERWRITE}, "clean"),
        ("b.out", {"output": CREATE}, "clean"),
        ("b.out", {"output": "b.out"}, "assumed"),
        ("b.out", {"output": "b.out", "spark": True}, "held"),
        ("b.out", {"output": OVERWRITE, "spark": True}, "clean unless incremental"),
        ("b.out", {"output": OVERWRITE, "inputs": ["b.out"]}, "held"),
        ("b.out", {"output": OVERWRITE, "inputs": [asserted("b.out", True)]}, "clean"),
        ("b.out", {"output": CREATE, "sql": "create table if not exists b.out as select 1"}, "held"),
        ("b.out", {"output": OVERWRITE, "extractionError": {"failedTasks": 1}}, "assumed"),
        ("b.out", {"output": OVERWRITE, "sql": "insert overwrite t partition (day) select"}, "assumed"),
        ("b.out", {"output": OVERWRITE, "sql": "insert overwrite t partition (day=2, region) select"}, "held"),
        ("b.out", {"output": CREATE, "spark": True, "name": "app.execute_save_into_data_source_command"}, "held"),
        ("b.out", {"output": filtered(), "spark": True}, "assumed"),
        ("b.out", {"output": filtered(), "spark": True, **STATIC}, "clean unless incremental"),
        ("b.out", {"output": OVERWRITE, "spark": True, "sql": "insert overwrite t partition (day='2') select"}, "held"),
        ("b.out", {"output": OVERWRITE, "spark": True, "sql": "insert overwrite t partition (day) select"}, "assumed"),
        ("b.out", {"output": "b.out", "sql": "-- load\nMERGE INTO b.out USING a.src"}, "held"),
        ("b.out", {"output": "b.out", "sql": "delete from b.out; insert into b.out select 1"}, "assumed"),
        ("b.out", {"output": partition(1)}, "held"),
        (partition(1), {"output": partition(2)}, "held"),
        (partition(1), {"output": partition(1)}, "clean"),
        (partition(1), {"output": OVERWRITE}, "clean"),
    ],
)
def test_what_a_write_in_openlineage_cleans(world, first, then, outcome):
    world.result("a.src", "F", time=hours(-9))
    world.ingest(written(first, -8))
    world.result("a.src", "P", time=hours(-7))
    world.ingest(written(at=-6, **then))
    answer = world.gate("b.out")
    assumed = "assumed_rebuilt" in codes(answer.warnings)
    assert ("held" if answer.reasons else "assumed" if assumed else "clean") == outcome.split()[0]
    world.policy("domains: {b: {incremental: ['*.out']}}")
    assert world.holds("b.out") == (outcome != "clean")


@pytest.fixture
def appended(world):
    """b.out took in bad rows, and its source has been mended."""
    world.result("a.src", "F", time=hours(-9))
    world.ingest(written("b.out", -8, spark=True))
    world.result("a.src", "P", time=hours(-7))
    return world


def test_sparks_create_table_cleans_only_after_a_drop(appended):
    """It reports CREATE, and no SQL, for `CREATE TABLE IF NOT EXISTS` of a table that is there."""
    appended.ingest(written(CREATE, -6, spark=True, name="create") | {"inputs": []})
    assert appended.holds("b.out")
    appended.ingest(written(changed("b.out", "DROP"), -5, spark=True, name="drop") | {"inputs": []})
    appended.ingest(written(CREATE, -4, spark=True, name="create") | {"inputs": []})
    appended.ingest(written("b.out", -3, spark=True))
    assert not appended.holds("b.out")


def test_a_run_whose_lineage_could_not_all_be_told_has_still_read_its_inputs(world):
    world.ingest(written(OVERWRITE, -10))
    world.result("a.src", "F", time=hours(-9), stage="pre_stage")
    world.ingest(written(OVERWRITE, -8, extractionError={"failedTasks": 1}))
    world.result("a.src", "P", time=hours(-7))
    assert world.holds("b.out")


def test_completions_under_one_id_are_tries_of_their_own(appended):
    appended.ingest([written(OVERWRITE, at, run="always") for at in (-7.5, -6)])
    assert not appended.holds("b.out")


def test_an_event_from_the_future_that_comes_again_is_no_new_build(world):
    world.result("a.src", "F")
    world.wait("1m")
    world.ingest(ahead := written(OVERWRITE, 8))
    world.result("a.src", "P")
    for wait in ("1h", "12h"):
        world.wait(wait)
        world.ingest(ahead)
        assert world.holds("b.out")


def test_a_stream_that_has_ended_showed_its_rows_while_it_ran(world):
    streaming = {"job": {"namespace": "etl", "name": "s", "facets": {"jobType": {"processingType": "STREAMING"}}}}
    world.ingest(event(["a.src"], ["b.out"], "START", at=-9, run="r") | streaming)
    world.result("a.src", "F", time=hours(-8))
    world.ingest(event(["b.out"], ["c.end"], at=-7, job="copy"))
    world.result("a.src", "P", time=hours(-6))
    world.ingest(event(["a.src"], ["b.out"], at=-5, run="r") | streaming)
    assert world.held("b.out", "c.end") == {"b.out", "c.end"}


def test_a_failure_that_becomes_a_warning_leaves_what_it_exposed(world):
    project = project_on(world, "table")
    project("build", "stg:success t:pass mart:success")
    project("build", "stg:success mart:success t:fail")
    for status in ("warn", "pass"):
        project("build", f"stg:success t:{status} mart:success")
        assert world.held("stg", "mart") == {"mart"}
    project("run", "mart:success", full_refresh=True)
    assert not world.holds("mart")


def test_a_check_that_has_never_passed_vouches_for_no_earlier_build(world):
    project = project_on(world, "table", data_test("other", "stg", column="x"))
    project("build", "stg:success other:pass mart:success")
    project("build", "stg:success other:pass t:fail mart:skipped")
    project("build", "stg:success other:pass t:pass mart:success")
    assert world.holds("mart")


def test_a_failure_in_the_middle_of_a_long_history_counts(world):
    noisy = {"name": "noisy", "status": "failed", "severity": "warning"}
    world.ingest(written("b.out", -5, spark=True))
    history = [(at / 100 - 8, "F" if at == 300 else "P") for at in range(600)]
    world.ingest([{"dataset": "a.src", "time": hours(at), "checks": [noisy, *checks(one)]} for at, one in history])
    assert world.holds("b.out")


@pytest.mark.parametrize("order", [1, -1])
def test_a_task_that_is_run_again_under_its_old_id_rebuilds(world, order):
    world.result("a.src", "F", time=hours(-9))
    world.result("a.src", "P", time=hours(-6))
    tries = {-8: "START", -7.9: "COMPLETE", -7: "START", -6.9: "FAIL", -5: "START"}
    for at, kind in [*tries.items()][::order]:
        world.ingest(written(OVERWRITE, at, kind=kind, run="same"))
    assert world.holds("b.out")
    world.ingest(written(OVERWRITE, -4, run="same"))
    assert not world.holds("b.out")


@pytest.mark.parametrize(("dimension", "is_held"), [("validity", True), ("timeliness", False)])
def test_a_stream_keeps_the_rows_that_it_took_in(world, dimension, is_held):
    stream = event(["a.src"], ["b.out"], "START", at=-9)
    stream["job"]["facets"] = {"jobType": {"processingType": "STREAMING"}}
    world.ingest(stream)
    for at, status in ((-8, "passed"), (-7, "failed"), (-6, "passed")):
        world.result("a.src", [{"name": "c", "status": status, "gating": True, "dimension": dimension}], time=hours(at))
    assert world.holds("b.out") == is_held
    if is_held:
        world.score()
        assert "a stream keeps its rows" in world.call(op.RECOVERY, id="1").items[0].remedy
        world.ingest(written(OVERWRITE, -5, name="replay"))
        assert not world.holds("b.out")


def selecting(columns, kind="incremental", checksum="1"):
    code = columns and f"select {columns} from db.main.raw"
    return model("m", kind, "raw") | {"compiled_code": code, "checksum": {"checksum": checksum}}


@pytest.mark.parametrize(("column", "is_held"), [("a", True), ("b", False)])
def test_a_table_is_judged_by_the_map_that_it_was_built_with(world, column, is_held):
    project = Project(world, selecting("a"), data_test("t", "raw", column=column))
    project("build", "t:fail m:success")
    project("test", "t:pass")
    for edited in (selecting(None, checksum="2"), selecting("a, b", checksum="2"), selecting("a")):
        project.nodes[1] = edited
        project("parse")
        assert world.holds("m") == is_held
    project("run", "m:success")
    assert world.holds("m") == is_held


def test_a_build_under_the_wider_map_is_exposed(world):
    project = Project(world, selecting("a"), data_test("t", "raw", column="b"))
    project("build", "t:fail m:success")
    for columns in ("a, b", "a"):
        project.nodes[1] = selecting(columns, checksum=columns)
        project("run", "m:success")
    project("test", "t:pass")
    assert world.holds("m")


@pytest.mark.parametrize(("column", "reaches"), [("a", {"*"}), ("b", set())])
def test_a_snapshot_takes_in_only_what_it_selects(world, column, reaches):
    Project(world, selecting("a, c", "snapshot"), data_test("t", "raw", column=column))("build", "t:fail m:success")
    (edge,) = world.call(op.LINEAGE, columns=True).items
    assert (set(edge.columns.feeds.get(column, ())), world.holds("m")) == (reaches, bool(reaches))


def test_a_view_that_was_edited_and_not_built_shows_what_it_did(world):
    project = Project(world, selecting("a", "view"), model("end", "table", "m"), data_test("t", "raw", column="b"))
    project("build", "t:fail m:success")
    project.nodes[1] = selecting(None, "view", checksum="2")
    project("run", "end:success")
    project("test", "t:pass")
    assert world.holds("end")
    project.nodes[1] = selecting("a", "view")
    project("parse")
    assert not world.holds("end")


def test_bad_rows_that_came_earlier_by_a_longer_way_count(world):
    """`join` is first found through `late`, and only then through the views, by which it was bad sooner."""
    world.edges("a.src > b.view1 > b.view2 > b.view3 > b.join", "b.late > b.join")
    world.result("a.src", "F", time=hours(-9))
    world.ingest([event(["b.join"], ["b.end"], at=-8, job="end"), event(["a.src"], ["b.late"], at=-6, job="late")])
    world.result("a.src", "P", time=hours(-7.5))
    world.result("a.src", "F", time=hours(-7), stage="pre_stage")
    world.result("a.src", "P", time=hours(-5))
    assert world.holds("b.end")
