"""Timelines. Each build takes a second, and each step follows the one before."""

import random

import pytest

from qss.model import operations as op
from qss.model.errors import InvalidInput
from qss.web.app import create_app
from tests.artifacts import manifest, node, run_results
from tests.events import changed, column_checks, dataset, event, job
from tests.test_atlas_files import process, table, zipped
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
    assert [world.holds(inputs_of=name) for name in inputs] + [world.holds("c.end")] == [False, False, True]
    build(world, "b.mid", "c.end", inputs=inputs)
    assert not world.holds("b.mid", "c.end")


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
    assert world.show("b.mid").upstream_risks[0].exposure == "unknown"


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


@pytest.fixture
def chain(world):
    """Two tables in a row were built from a column that goes on failing."""
    world.policy("defaults: {clear_after: 0s}")
    world.result("a.src", column_checks("x:P y:P"))
    world.result("a.src", column_checks("x:F y:P"))
    happen(world, job("b.mid", "a.src:x>x", "a.src:y>y", run="1"))
    happen(world, job("c.end", "b.mid:x>x", run="1"))
    happen(world, job("c.other", "b.mid:y>y", run="1"))
    world.score()
    return world


def held(world):
    return {name for name in ("b.mid", "c.end", "c.other") if world.holds(name)}


@pytest.mark.parametrize("instead", ["a.src:z>x", "a.backup:x>x"])
@pytest.mark.parametrize("mended", [False, True])
def test_a_job_that_stops_reading_the_bad_data_cleans_only_its_own_output(chain, instead, mended):
    if mended:
        chain.result("a.src", column_checks("x:P y:P"))
    happen(chain, job("b.mid", instead, "a.src:y>y", run="2"))
    assert (held(chain), codes(chain.gate("c.end").reasons)) == ({"c.end"}, ["exposed"])
    assert (state(chain), plan(chain)) == ("recovering" if mended else "open", ["1 b.mid rebuilt", "2 c.end ready"])
    assert not chain.holds(inputs_of="c.end")

    happen(chain, job("c.end", "b.mid:x>x", run="2"))
    assert (held(chain), state(chain)) == (set(), "cleared" if mended else "open")


@pytest.mark.parametrize(("checked", "is_held"), [("x:F y:P", True), ("x:P y:F", False)])
def test_a_failure_that_is_found_after_the_job_changed_holds_by_its_column(world, checked, is_held):
    world.result("a.src", column_checks("x:P y:P"))
    happen(world, job("a.src", "z.feed:x>x", run="1"))
    happen(world, job("b.mid", "a.src:x>x", run="1"))
    happen(world, job("c.end", "b.mid:x>x", run="1"))
    happen(world, job("b.mid", "a.backup:x>x", run="2"))
    world.result("a.src", column_checks(checked))
    assert (world.holds("b.mid"), world.holds("c.end")) == (False, is_held)


def test_what_was_read_only_before_the_data_went_bad_holds_nothing(world):
    build(world, "b.mid")
    build(world, "c.end", inputs={"c.end": ["b.mid"]})
    world.result("a.src", "P")
    build(world, "a.src")
    build(world, "b.mid", inputs={"b.mid": ["a.backup"]})
    build(world, "c.end", inputs={"c.end": ["b.mid"]})
    world.result("a.src", "F")
    assert not world.holds("b.mid", "c.end")


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), "together"])
def test_a_changed_job_is_followed_in_whatever_order_its_events_come(world, order):
    world.result("a.src", "F", time=hours(-9))
    events = [job("b.mid", "a.src:x>x", at=-8), job("c.end", "b.mid:x>x", at=-7), job("b.mid", "a.new:x>x", at=-6)]
    for some in [events] if order == "together" else [events[at] for at in order]:
        world.ingest(some)
    assert (world.holds("b.mid"), world.holds("c.end")) == (False, True)


@pytest.mark.parametrize("way", ["close", "override", "retire", "ignore"])
def test_each_way_out_of_what_a_changed_job_left_behind(chain, way):
    happen(chain, job("b.mid", "a.backup:x>x", run="2"))
    assert held(chain) == {"c.end"}
    match way:
        case "close":
            chain.call(op.CLOSE, id="a.src", reason="why")
            chain.result("a.src", column_checks("x:F y:P"))
        case "override":
            chain.call(op.OVERRIDE, id="a.src", reason="why")
        case "retire":
            chain.retire("a.src")
        case "ignore":
            chain.policy("defaults: {ignore_edges: [{upstream: '*a.src', downstream: '*b.mid'}]}")
    assert held(chain) == set()


def test_what_a_job_read_is_remembered_until_the_failure_is_settled(chain):
    def remembered():
        chain.wait("40d")
        chain.score()
        with chain.service.store.read() as db:
            return db.exec_driver_sql("SELECT count(*) FROM former_feeds").scalar()

    happen(chain, job("b.mid", "a.src:z>x", "a.src:y>y", run="2"))
    chain.result("a.src", column_checks("x:P y:P"))
    assert (remembered(), held(chain)) == (1, {"c.end"})
    happen(chain, job("c.end", "b.mid:x>x", run="2"))
    assert remembered() == 0


def test_correcting_a_lineage_file_corrects_the_past_too(world):
    world.ingest([{"upstream": "a.src", "downstream": "b.mid"}], source="by hand")
    world.result("a.src", "F")
    build(world, "b.mid", inputs={"b.mid": ["a.backup"]})
    world.ingest([{"upstream": "a.backup", "downstream": "b.mid"}], source="by hand")
    assert not world.holds("b.mid")


def test_an_atlas_process_that_changes_its_input_and_a_table_that_becomes_a_view(world):
    tables = {name: table(name) for name in ("a.src", "a.backup", "b.mid", "c.end")}

    def ran(at, inputs, output, operation="QUERY"):
        time = int(hours(at).timestamp() * 1000)
        entity = process(inputs, output, time) | {"attributes": {"endTime": time, "operationType": operation}}
        world.ingest(zipped(**{"1.json": {"entity": entity, "referredEntities": tables}}))

    world.result("a.src", "F", time=hours(-9))
    ran(-8, "a.src", "b.mid")
    ran(-7, "b.mid", "c.end")
    ran(-6, "a.src! a.backup", "b.mid")
    assert (world.holds("b.mid"), world.holds("c.end")) == (False, True)
    world.result("a.src", "P", time=hours(-5))
    ran(-4, "b.mid", "c.end", "CREATEVIEW")
    assert not world.holds("c.end")


def dbt_run(world, at, models, only=None, **arguments):
    world.ingest(manifest(node("source.p.raw"), node("source.p.spare"), *models, at=at))
    for step, one in enumerate(one for one in models if only in (None, one["name"])):
        timing = [{"name": "execute", "completed_at": hours(at + (step + 1) / 100)}]
        said = run_results({one["unique_id"]: "success"}, at + (step + 1) / 100, timing=timing)
        world.ingest(said | {"args": {"which": "run", **arguments}})


@pytest.mark.parametrize("kind", ["table", "view"])
@pytest.mark.parametrize("name", ["mid", "renamed"])
def test_a_dbt_model_that_changes_its_source_or_its_name(world, kind, name):
    def models(name, source):
        middle = node(f"model.p.{name}", f"source.p.{source}", config={"materialized": kind})
        return [middle, node("model.p.end", middle["unique_id"], config={"materialized": "table"})]

    world.result("db.main.raw", "F", time=hours(-9))
    dbt_run(world, -8, models("mid", "raw"))
    dbt_run(world, -7, models(name, "spare"), only=name)
    assert (world.holds(name), world.holds("end")) == (False, True)
    dbt_run(world, -6, models(name, "spare"), only="end")
    assert not world.holds("end")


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
    assert ("refresh in full: db.main.m" in qss("recovery", "1").stdout) == after_a_run
    dbt_run(world, -5, models, full_refresh=True)
    assert world.holds("m") == after_a_refresh


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("jobs_change", [False, True])
def test_random_timelines_against_tables_that_carry_their_taint(world, seed, jobs_change):
    """No tainted table is ever let through. While jobs stay the same, no clean one is held once the source passes."""
    chance, names = random.Random(seed), [f"d.t{number}" for number in range(6)]
    source, tainted, feeds = names[0], {name: set() for name in names}, {}

    def rebuild(name):
        if name not in feeds or (jobs_change and chance.random() < 0.4):
            above = names[: names.index(name)]
            feeds[name] = [(chance.choice(above), chance.choice("xy"), to) for to in "xy" + "*" * chance.randrange(2)]
        happen(world, job(name, *(f"{up}:{column}>{to}" for up, column, to in feeds[name]), run=str(world.now)))
        fed = {to for up, column, to in feeds[name] if column in tainted[up]}
        tainted[name] = set("xy") if "*" in fed else fed

    def reload(bad):
        tainted[source] = set(bad)
        world.result(source, column_checks(" ".join(f"{one}:{'F' if one in bad else 'P'}" for one in "xy")))

    reload("")
    for name in names[1:]:
        rebuild(name)
    for _ in range(30):
        reload(chance.choice(["", "", "x", "y"])) if chance.random() < 0.25 else rebuild(chance.choice(names[1:]))
        truth, held = {name for name in names if tainted[name]}, set(filter(world.holds, names))
        assert truth == held if not jobs_change and not tainted[source] else truth <= held
    reload("")
    for name in names[1:]:
        rebuild(name)
    assert not world.holds(*names)
