"""What was built from bad data stays blocked, whatever becomes of the jobs in between."""

import random

import pytest

from qss.documents import operations as op
from tests.artifacts import node
from tests.events import changed, column_checks, dataset, event, job
from tests.incidents.test_recovery import build, dbt_run, happen, plan, state
from tests.sources.test_atlas_files import process, table, zipped
from tests.world import codes, hours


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


def test_a_failed_run_leaves_no_trace_of_what_it_read(world):
    world.result("a.src", "F")
    happen(world, job("b.mid", "a.good:x>x", run="1"))
    happen(world, job("c.end", "b.mid:x>x", run="1"))
    happen(world, job("b.mid", "a.src:x>x", run="2", kind="FAIL"))
    happen(world, job("b.mid", "a.good:x>x", run="3"))
    assert not world.holds("c.end")


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), "together"])
def test_a_view_shows_its_old_source_until_it_is_defined_anew(world, order):
    view = dataset("b.view", datasetType={"datasetType": "VIEW"})
    world.result("a.src", "P", time=hours(-9))
    world.result("a.src", "F", time=hours(-8))
    events = [event(["a.src"], [view], at=-9), job("c.end", "b.view:x>x", at=-7), event(["a.new"], [view], at=-6)]
    for some in [events] if order == "together" else [events[at] for at in order]:
        world.ingest(some)
    assert (world.holds("b.view"), world.holds("c.end")) == (False, True)


def test_a_table_that_is_loaded_aside_and_swapped_in(chain):
    def load(source):
        happen(chain, job("b.aside", f"{source}:x>x", run=source))

    def swap():
        happen(chain, event([], [changed("b.live", "RENAME", "b.aside")], job="swap", run=str(chain.now)))

    load("a.src")
    swap()
    happen(chain, job("c.reader", "b.live:x>x"))
    load("a.backup")
    assert chain.holds("b.live")
    swap()
    assert (chain.holds("b.live"), chain.holds("c.reader")) == (False, True)


def test_closing_a_mended_failure_waives_no_other(chain):
    chain.result("a.src", column_checks("y:F"), suite="other")
    happen(chain, job("b.mid", "a.backup:x>x", "a.backup:y>y", run="2"))
    chain.result("a.src", column_checks("x:P y:P"))
    assert chain.call(op.INCIDENT, id="1").reach_by_domain == {"c": 2}
    chain.call(op.CLOSE, id="1", reason="x was corrected")
    assert held(chain) == {"c.other"}


def models(kind="table", source="raw", name="mid"):
    middle = node(f"model.p.{name}", f"source.p.{source}", config={"materialized": kind})
    return [middle, node("model.p.end", middle["unique_id"], config={"materialized": "table"})]


@pytest.mark.parametrize("before", ["table", "view"])
@pytest.mark.parametrize("after", ["table", "view"])
@pytest.mark.parametrize("name", ["mid", "renamed"])
def test_a_dbt_model_that_changes_its_source_its_kind_or_its_name(world, before, after, name):
    dbt_run(world, -10, models(before))
    world.result("db.main.raw", "P", time=hours(-9.5))
    world.result("db.main.raw", "F", time=hours(-9))
    dbt_run(world, -8, models(before), only="end" if before == "view" else None)
    dbt_run(world, -7, models(after, "spare", name), only=name)
    assert (world.holds(name), world.holds("end")) == (False, True)
    dbt_run(world, -6, models(after, "spare", name), only="end")
    assert not world.holds("end")


def test_a_model_that_has_left_the_project_is_followed_by_its_own_builds(world):
    world.result("db.main.raw", "F", time=hours(-9))
    dbt_run(world, -8, models(), only="mid")
    world.result("db.main.raw", "P", time=hours(-7))
    dbt_run(world, -6, models(), only="end")
    dbt_run(world, -5, models(name="renamed"), only="renamed")
    assert world.holds("end")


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
        happen(world, event([], [source], job="load", run=str(world.now)))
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


@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4), (0, 2, 3, 1, 4), (4, 3, 2, 1, 0), (2, 1, 4, 0, 3)])
def test_a_renamed_table_has_the_results_of_its_former_name_in_any_order(world, order):
    story = [
        event(["z.feed"], ["a.stage"], at=-9),
        {"dataset": "A.Stage", "time": hours(-8), "checks": column_checks("x:F")},
        event([], [changed("a.live", "RENAME", "a.stage")], job="swap", at=-7),
        event(["z.feed"], ["a.stage"], at=-6),
        {"dataset": "a.stage", "time": hours(-5), "checks": column_checks("x:P")},
    ]
    for at in order:
        world.ingest(story[at])
    assert (world.show("a.live").cqs, world.show("a.stage").cqs) == (0, 100)


@pytest.mark.parametrize(("steps", "is_held"), [("Ps Fs Pr s", True), ("Ps Fr Ps", False)])
def test_a_reader_of_a_swapped_table_is_exposed_only_to_what_was_published(world, steps, is_held):
    """A capital is a load that passes or fails, `s` a swap, and `r` a build of the reader."""
    for step in steps.replace(" ", ""):
        if step in "PF":
            happen(world, event(["z.feed"], ["a.stage"], run=str(world.now)))
            world.result("a.stage", step)
        elif step == "s":
            happen(world, event([], [changed("a.live", "RENAME", "a.stage")], job="swap", run=str(world.now)))
        else:
            happen(world, event(["a.live"], ["b.report"], job="report"))
    assert (world.holds("a.live"), world.holds("b.report")) == (False, is_held)


def test_a_retired_failure_does_not_follow_a_rename(world):
    happen(world, event(["z.feed"], ["a.stage"], run="1"))
    world.result("a.stage", "F")
    world.retire("a.stage", suite="default")
    happen(world, event([], [changed("a.live", "RENAME", "a.stage")], job="swap"))
    happen(world, event(["z.feed"], ["a.stage"], run="2"))
    assert not world.holds("a.live")


def test_a_view_that_has_changed_twice_showed_its_source_until_the_second_time(world):
    view = {"datasetType": {"datasetType": "VIEW"}}
    runs = [event(["a.src"], ["b.view"], at=-9, job="b.view"), job("b.view", "a.src:x>x", at=-8)]
    for run in [*runs, job("b.view", "a.new:x>x", at=-5)]:
        run["outputs"][0]["facets"] |= view
        world.ingest(run)
    world.result("a.src", "F", time=hours(-7), stage="pre_stage")
    world.ingest(event(["b.view"], ["c.end"], at=-6))
    assert (world.holds("b.view"), world.holds("c.end")) == (False, True)


def test_an_overwrite_from_a_view_of_the_same_table_keeps_its_bad_rows(world):
    view = dataset("b.view", datasetType={"datasetType": "VIEW"})
    world.result("a.src", "F", time=hours(-9))
    world.ingest([event(["a.src"], ["b.mid"], at=-8), event(["b.mid"], [view], at=-7.5, job="view")])
    world.result("a.src", "P", time=hours(-7))
    world.ingest(event(["b.view"], [changed("b.mid", "OVERWRITE")], at=-6))
    world.ingest(event(["a.other"], [view], at=-5, job="view"))
    assert world.holds("b.mid")
