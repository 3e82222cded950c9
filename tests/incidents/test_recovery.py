"""Timelines. Each build takes a second, and each step follows the one before."""

import pytest

from qss.documents import operations as op
from qss.model.errors import InvalidInput
from qss.web.app import create_app
from tests.artifacts import manifest, node, run_results
from tests.events import changed, column_checks, dataset, event, job
from tests.world import codes, hours, qss

INPUTS = {"a.src": ["z.feed"], "b.mid": ["a.src"], "c.end": ["b.mid", "a.src"], "c.weekly": ["a.src"]}


def build(world, *names, inputs=INPUTS):
    for name in names:
        world.wait("1s")
        said = job(name, *(f"{one}:x>x" for one in inputs[name]), run=str(world.now))
        world.ingest(said | {"eventTime": world.now})


def plan(world):
    items = world.call(op.RECOVERY, id="1").items
    return [f"{one.step} {one.dataset.rpartition('/')[2]} {one.state}" for one in items]


def state(world):
    world.score()
    return world.call(op.INCIDENT, id="1").state


def blocked(world):
    return {name for name in INPUTS if world.holds(name)}


@pytest.fixture
def spoilt(world):
    """The source went bad, and two datasets were built from it before it was even checked."""
    world.policy("defaults: {clear_after: 0s}")
    build(world, *INPUTS)
    world.result("a.src", column_checks("x:P"))
    build(world, "a.src", "b.mid", "c.end")
    world.result("a.src", column_checks("x:F"))
    return world


def mend(world):
    build(world, "a.src")
    world.result("a.src", column_checks("x:P"))


def test_from_the_failure_to_the_last_rebuild(spoilt, hooks):
    world = spoilt
    world.policy(f"domains: {{c: {{notify: {hooks.route()}}}}}")
    assert [world.show(name).upstream_risks[0].exposure for name in ("c.end", "c.weekly")] == ["exposed", "not_yet"]
    assert (state(world), plan(world), len(blocked(world))) == ("open", ["1 b.mid waiting", "2 c.end waiting"], 4)

    mend(world)
    assert (blocked(world), world.show("c.end").trust_score) == ({"b.mid", "c.end"}, 100)
    assert (world.holds(inputs_of="b.mid"), codes(world.gate(inputs_of="c.end").reasons)) == (False, ["exposed"])
    assert (state(world), plan(world)) == ("recovering", ["1 b.mid ready", "2 c.end waiting"])
    drawn = world.call(op.GRAPH, id="b.mid", direction="upstream").edges
    assert [edge.upstream for edge in drawn if edge.on_path] == ["postgres://db/a.src"]
    assert "2 to rebuild" in qss("recovery", "a.src").stdout

    build(world, "c.end", "b.mid")
    assert (blocked(world), plan(world)) == ({"c.end"}, ["1 b.mid rebuilt", "2 c.end ready"])
    assert "1 of 2 done" in create_app(world.service).test_client().get("/ui/incidents/1").text
    build(world, "c.end")
    assert (state(world), blocked(world)) == ("cleared", set())
    assert [one["event"] for one in hooks.take()] == ["incident.affected", "incident.recovering", "incident.cleared"]


def test_it_holds_whether_or_not_a_scoring_run_saw_the_failure(spoilt):
    mend(spoilt)
    assert (blocked(spoilt), state(spoilt)) == ({"b.mid", "c.end"}, "recovering")
    spoilt.wait("40d")
    spoilt.service.retention = hours(24) - hours(0)
    spoilt.score()
    spoilt.service.shared.snapshot = None
    assert blocked(spoilt) == {"b.mid", "c.end"}


def test_a_rebuild_between_the_fix_and_its_check_is_clean_and_the_past_is_then_settled(spoilt):
    spoilt.score()
    build(spoilt, "a.src", "b.mid", "c.end")
    spoilt.result("a.src", column_checks("x:P"))
    assert (blocked(spoilt), state(spoilt)) == (set(), "cleared")
    spoilt.wait("2d")
    spoilt.score()
    with spoilt.service.store.read() as db:
        assert db.exec_driver_sql("SELECT count(*) FROM results WHERE unsettled").scalar() == 0


def test_a_build_that_began_before_the_fix_is_not_clean(spoilt):
    said = job("b.mid", "a.src:x>x", run="slow")
    began = spoilt.now
    mend(spoilt)
    spoilt.ingest(said | {"eventTime": spoilt.now})
    assert "b.mid" not in blocked(spoilt)
    spoilt.ingest(said | {"eventType": "START", "eventTime": began})
    assert "b.mid" in blocked(spoilt)


def test_exposure_spreads_by_later_builds_through_views_and_only_by_its_columns(spoilt):
    mend(spoilt)
    spoilt.edges("b.mid > b.view")
    build(spoilt, "d.late", inputs={"d.late": ["b.view"]})
    spoilt.ingest(job("d.other", "b.mid:y>y") | {"eventTime": spoilt.now})
    assert [spoilt.holds(name) for name in ("b.view", "d.late", "d.other")] == [True, True, False]
    assert not spoilt.holds(inputs_of="d.other")


def test_stewards_close_release_and_override(spoilt):
    spoilt.score()
    with pytest.raises(InvalidInput, match="has been mended yet"):
        spoilt.call(op.CLOSE, id="1", reason="why")
    override = spoilt.call(op.OVERRIDE, id="a.src", reason="why")
    mend(spoilt)
    assert blocked(spoilt) == set()
    spoilt.call(op.REVOKE, id=str(override.id))
    spoilt.call(op.RELEASE, id="a.src", consumer="c", duration="1h", reason="why")
    assert (spoilt.holds(inputs_of="c.end"), blocked(spoilt)) == (False, {"b.mid", "c.end"})
    closed = spoilt.call(op.CLOSE, id="a.src", reason="why")
    assert (blocked(spoilt), spoilt.incidents()) == (set(), {})
    spoilt.call(op.REVOKE, id=str(closed.id))
    assert blocked(spoilt) == {"b.mid", "c.end"}


def test_a_job_may_replace_its_own_exposed_output(spoilt):
    mend(spoilt)
    assert (spoilt.holds("b.mid", inputs_of="b.mid"), spoilt.holds("c.end", inputs_of="c.end")) == (False, True)
    assert "replaced" in codes(spoilt.gate("b.mid", inputs_of="b.mid").warnings)


def test_a_failure_that_does_not_gate_recovers_without_blocking(world):
    world.policy("defaults: {clear_after: 0s}")
    world.result("a.src", "f")
    build(world, "b.mid")
    world.score()
    world.result("a.src", "p")
    assert (state(world), plan(world), world.holds("b.mid")) == ("recovering", ["1 b.mid ready"], False)


def test_a_cycle_can_be_rebuilt(world):
    inputs = {"b.mid": ["a.src", "c.end"], "c.end": ["b.mid"]}
    world.result("a.src", "F")
    build(world, "b.mid", "c.end", inputs=inputs)
    world.result("a.src", "P")
    assert [codes(world.gate(inputs_of=name).warnings).count("cycle") for name in inputs] == [1, 1]
    build(world, "b.mid", inputs=inputs)
    assert (world.holds(inputs_of="b.mid"), world.holds(inputs_of="c.end")) == (True, False)
    build(world, "c.end", inputs=inputs)
    answer = world.gate("b.mid", "c.end")
    assert (answer.decision, codes(answer.warnings).count("assumed_cycle")) == ("allow", 2)


def test_a_cycle_that_two_sources_have_spoilt_can_be_rebuilt(world):
    inputs = {"b.x": ["a.one", "b.y"], "b.y": ["a.two", "b.x"]}
    for outcome in "FP":
        for source in ("a.one", "a.two"):
            world.result(source, outcome)
        build(world, *inputs if outcome == "F" else (), inputs=inputs)
    for name in ("b.x", "b.y", "b.x"):
        assert not world.holds(inputs_of=name)
        build(world, name, inputs=inputs)
    assert not world.holds(*inputs)


def test_a_cycle_through_a_table_that_is_dropped_after_each_run_can_be_rebuilt(world):
    inputs = {"b.tmp": ["a.src", "b.kept"], "b.kept": ["b.tmp"]}
    world.result("a.src", "F")
    build(world, *inputs, inputs=inputs)
    happen(world, event([], [changed("b.tmp", "DROP")], job="drop"))
    world.result("a.src", "P")
    assert (world.holds("b.kept"), world.holds(inputs_of="b.tmp")) == (True, False)


def test_what_is_built_after_an_override_has_expired_is_exposed(spoilt):
    spoilt.call(op.OVERRIDE, id="a.src", duration="1h", reason="why")
    build(spoilt, "c.end")
    spoilt.wait("2h")
    build(spoilt, "c.weekly")
    mend(spoilt)
    assert blocked(spoilt) == {"c.weekly"}


def test_an_old_failure_that_left_nothing_behind_is_not_named_and_undoes_no_release(world):
    build(world, "b.mid")
    for outcomes in ("PP", "FP", "PP", "PF"):
        world.result("a.src", outcomes, stage="pre_stage")
    build(world, "b.mid")
    world.call(op.RELEASE, id="a.src", consumer="b", duration="1h", reason="why")
    world.result("a.src", "PP")
    assert (world.gate("b.mid").reasons[0].checks, world.holds("b.mid", consumer="b")) == (["c1"], False)


def test_dbt_builds_tables_and_not_views(world):
    kinds = {"table": "table", "view": "view"}
    models = [node(f"model.p.{name}", "source.p.raw", config={"materialized": kind}) for name, kind in kinds.items()]
    world.ingest(manifest(node("source.p.raw"), *models))
    world.result("raw", "F", time=hours(-5))

    def run(command, at):
        timing = [{"name": "execute", "started_at": hours(at), "completed_at": hours(at)}]
        world.ingest(
            run_results({one["unique_id"]: "success" for one in models}, at, timing=timing)
            | {"args": {"which": command}}
        )

    run("run", -4)
    world.result("raw", "P", time=hours(-3))
    run("generate", -2)
    assert [world.holds(name) for name in kinds] == [True, False]
    run("build", -1)
    assert not world.holds("table")


def test_not_having_been_built_is_no_comfort_where_data_is_late(spoilt):
    spoilt.result("a.src", [column_checks("x:F")[0] | {"dimension": "timeliness"}])
    assert spoilt.show("c.weekly").upstream_risks[0].exposure == "unknown"


def happen(world, said):
    world.wait("1s")
    world.ingest(said | {"eventTime": world.now})


def test_a_retest_of_only_the_failed_check_releases_nothing(world):
    world.result("a.src", column_checks("x:F y:P"))
    build(world, "b.mid")
    world.result("a.src", column_checks("x:P"), partial=True)
    assert (world.holds("a.src"), world.holds("b.mid")) == (False, True)


def test_a_result_that_left_the_check_out_is_not_its_last_pass(world):
    build(world, *INPUTS)
    world.result("a.src", column_checks("x:P y:P"))
    build(world, "a.src", "b.mid")
    world.result("a.src", column_checks("x:P y:P")[1:], partial=True)
    world.result("a.src", column_checks("x:F y:P"))
    assert world.show("b.mid").upstream_risks[0].exposure == "exposed"


def test_altering_a_table_does_not_rebuild_it(spoilt):
    mend(spoilt)
    happen(spoilt, event([], [changed("b.mid", "ALTER")], job="alter", run="z"))
    assert spoilt.holds("b.mid")


@pytest.mark.parametrize("kinds", [("COMPLETE", "FAIL"), ("FAIL", "COMPLETE")])
def test_a_run_that_also_failed_is_no_rebuild(spoilt, kinds):
    mend(spoilt)
    for kind in kinds:
        happen(spoilt, job("b.mid", "a.src:x>x", run="k") | {"eventType": kind})
        spoilt.score()
    assert spoilt.holds("b.mid")


def test_bad_data_passes_through_a_view_that_was_defined_earlier(world):
    happen(world, event(["a.src"], [dataset("b.view", datasetType={"datasetType": "VIEW"})], job="v"))
    world.result("a.src", "F")
    build(world, "c.end", inputs={"c.end": ["b.view"]})
    world.result("a.src", "P")
    assert (world.holds("b.view"), world.holds("c.end")) == (False, True)


def test_a_stream_is_not_judged_by_an_earlier_batch(world):
    build(world, "b.mid")
    said = job("b.mid", "a.src:x>x", run="s") | {"eventType": "START"}
    said["job"]["facets"] = {"jobType": {"processingType": "STREAMING"}}
    happen(world, said)
    world.result("a.src", "F")
    assert world.show("b.mid").upstream_risks[0].exposure == "exposed"


def test_a_table_that_becomes_a_view_is_no_longer_exposed(world):
    def run_as(kind, at):
        said = manifest(node("source.p.raw"), node("model.p.m", "source.p.raw", config={"materialized": kind}))
        said["metadata"]["generated_at"] = hours(at)
        world.ingest(said)
        timing = [{"name": "execute", "completed_at": hours(at)}]
        world.ingest(run_results({"model.p.m": "success"}, at, timing=timing) | {"args": {"which": "run"}})

    run_as("table", -4)
    world.result("raw", "F", time=hours(-5))
    world.result("raw", "P", time=hours(-3))
    assert world.holds("m")
    run_as("view", -2)
    assert not world.holds("m")


def dbt_run(world, at, models, only=None, **arguments):
    world.ingest(manifest(node("source.p.raw"), node("source.p.spare"), *models, at=at))
    for step, one in enumerate(one for one in models if only in (None, one["name"])):
        timing = [{"name": "execute", "completed_at": hours(at + (step + 1) / 100)}]
        said = run_results({one["unique_id"]: "success"}, at + (step + 1) / 100, timing=timing)
        world.ingest(said | {"args": {"which": "run", **arguments}})


@pytest.mark.parametrize(
    ("config", "check", "after_a_run", "after_a_refresh"),
    [
        ({}, {}, True, False),
        ({"full_refresh": True}, {}, False, False),
        ({"full_refresh": False}, {}, True, True),
        ({}, {"dimension": "timeliness"}, False, False),
    ],
)
def test_an_increment_leaves_the_bad_rows_in_place(world, config, check, after_a_run, after_a_refresh):
    models = [node("model.p.m", "source.p.raw", config={"materialized": "incremental", **config})]
    world.result("db.main.raw", [column_checks("x:F")[0] | check], time=hours(-9))
    dbt_run(world, -8, models)
    world.score()
    world.result("db.main.raw", [column_checks("x:P")[0] | check], time=hours(-7))
    dbt_run(world, -6, models)
    assert (world.holds("m"), world.holds(inputs_of="m")) == (after_a_run, False)
    advice = "db.main.m: it cannot be refreshed" if after_a_refresh else "refresh in full: db.main.m"
    assert (advice in qss("recovery", "1").stdout) == after_a_run
    dbt_run(world, -5, models, full_refresh=True)
    assert world.holds("m") == after_a_refresh


@pytest.mark.parametrize("other", [{"gating": False}, {"dimension": "timeliness"}])
def test_a_gating_failure_that_nothing_read_calls_for_no_full_refresh(world, other):
    def checked(at, text):
        first, second = column_checks(text)
        world.result("db.main.raw", [first, second | other], time=hours(at))
        world.score()

    world.policy("defaults: {clear_after: 0s}")
    models = [node("model.p.m", "source.p.raw", config={"materialized": "incremental"})]
    checked(-9, "x:F y:F")
    checked(-8, "x:P y:F")
    dbt_run(world, -7, models)
    checked(-6, "x:P y:P")
    assert state(world) == "recovering"
    dbt_run(world, -5, models)
    assert (world.holds("m"), state(world)) == (False, "cleared")


def test_renaming_a_table_does_not_rebuild_it(spoilt):
    mend(spoilt)
    happen(spoilt, event([], [changed("b.new", "RENAME", "b.mid")], job="rename", run="1"))
    assert spoilt.holds("b.new")


def test_data_that_never_passed_was_bad_before_its_first_check(world):
    build(world, "b.mid")
    world.result("a.src", "F")
    world.result("a.src", "P")
    assert world.holds("b.mid")


def test_what_waits_says_for_what(spoilt):
    def waits():
        spoilt.score()
        return [[name.rpartition("/")[2] for name in one.waits_for] for one in spoilt.call(op.RECOVERY, id="1").items]

    assert waits() == [["a.src"], ["a.src", "b.mid"]]
    assert "a.src is clean" in create_app(spoilt.service).test_client().get("/ui/incidents/1").text
    mend(spoilt)
    assert (waits(), spoilt.call(op.RECOVERY, id="1").warning) == ([[], ["b.mid"]], None)


def test_recovery_warns_of_a_reader_with_no_builds_among_those_with_some(spoilt):
    spoilt.edges("a.src > d.sheet")
    spoilt.score()
    mend(spoilt)
    build(spoilt, "b.mid", "c.end")
    assert state(spoilt) == "cleared"
    assert "cannot be seen for 1 dataset " in spoilt.call(op.RECOVERY, id="1").warning


def test_closing_twice_is_one_decision(spoilt):
    spoilt.score()
    mend(spoilt)
    assert [spoilt.call(op.CLOSE, id="1", reason="in place").id for _ in range(2)] == [1, 1]
