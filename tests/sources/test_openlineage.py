import gzip
import json
from itertools import permutations

import pytest

from qss.model.errors import InvalidInput
from tests.events import DB, asserted, changed, dataset, edges, event, linked
from tests.world import World, hours, qss, qss_json


@pytest.fixture
def in_every_order(tmp_path):
    """Yields a world for each order of arrival, with each event sent twice."""

    def worlds(*events):
        for number, order in enumerate(permutations(events)):
            world = World(f"sqlite:///{tmp_path}/{number}.db")
            for one in (*order, *order):
                world.ingest(one)
            yield world
            world.service.store.close()

    return worlds


def test_a_runs_events_add_up(in_every_order):
    start, end = event(["a"], [], "START", -3, run="r"), event([], ["c"], "COMPLETE", -2, run="r")
    for world in in_every_order(start, end, event(["b"], [], "OTHER", -1, run="r")):
        assert edges(world) == {"a > c", "b > c"}


def test_the_newest_complete_run_replaces_the_edges_and_a_later_failure_adds_to_them(in_every_order):
    for world in in_every_order(
        event(["a", "b"], ["x"], at=-3), event(["b"], ["x"], at=-2), event(["c"], ["x"], "FAIL", -1)
    ):
        assert edges(world) == {"b > x", "c > x"}


@pytest.mark.parametrize("kind", ["START", "RUNNING", "FAIL", "ABORT", None])
def test_a_run_that_did_not_complete_removes_nothing_until_one_does(world, kind):
    world.ingest([event(["a"], ["x"], at=-3), event(["b"], ["x"], kind, at=-2)])
    assert edges(world) == {"a > x", "b > x"}
    world.ingest(event(["c"], ["x"], at=-1))
    assert edges(world) == {"c > x"}


def test_a_complete_run_that_could_not_tell_its_lineage_removes_nothing(world):
    world.ingest(
        [event(["a"], ["x"], at=-3), event(at=-2), event([], ["x"], at=-1, extractionError={"failedTasks": 1})]
    )
    assert edges(world) == {"a > x"}


def test_a_removed_input_no_longer_holds(world):
    world.ingest(event(["a", "b"], ["x"], at=-2))
    world.result("a", "F")
    assert world.holds("x")
    world.ingest(event(["b"], ["x"], at=-1))
    assert not world.holds("x")


def test_two_jobs_that_write_one_table_keep_their_own_edges(world):
    world.ingest([event(["a"], ["x"], at=-2), event(["b"], ["x"], at=-1, job="backfill")])
    assert edges(world) == {"a > x", "b > x"}


def test_job_and_dataset_events(world):
    world.ingest(event(["a"], ["x"], at=-2) | {"run": None, "eventType": None})
    world.ingest(event(["b"], ["x"], at=-1) | {"run": None, "eventType": None})
    world.ingest({"eventTime": hours(0), "dataset": dataset("x", ownership={"owners": [{"name": "team:risk"}]})})
    assert edges(world) == {"b > x"}
    assert world.show("x").owners == ["team:risk"]


@pytest.mark.parametrize(("name", "other"), [*permutations(["s3://lake/orders", "hive://meta/sales.orders"])])
def test_a_symlink_joins_two_names_whenever_it_comes(in_every_order, name, other):
    writer, reader = event(["a"], ["s3://lake/orders"]), event(["hive://meta/sales.orders"], ["x"], job="report")
    for world in in_every_order(writer, reader, event([linked(name, other)], job="peek")):
        world.result("a", "F")
        assert world.show("x").upstream_risks[0].hops == 2


def test_a_deleted_symlink_parts_them_again(world):
    world.ingest([event([], [linked("s3://lake/o", "sales.orders")], at=-2), event(["sales.orders"], ["x"], job="b")])
    assert len(world.listed()) == 2
    world.ingest(event([], [dataset("s3://lake/o", symlinks={"_deleted": True})], at=-1))
    assert len(world.listed()) == 3


def test_a_dropped_staging_table_still_hands_on_risk(in_every_order):
    story = event(["a"], ["tmp"], at=-3), event(["tmp"], ["x"], at=-2, job="b")
    for world in in_every_order(*story, event([], [changed("tmp", "DROP")], at=-1, job="tidy")):
        world.result("a", "F")
        assert set(world.listed()) == {f"{DB}/a", f"{DB}/x"}
        assert world.holds("x")


def test_a_drop_that_failed_drops_nothing_and_a_new_write_ends_one(world):
    world.ingest([event(["a"], ["x"], at=-4), event([], [changed("x", "DROP")], "FAIL", -3, job="tidy")])
    assert f"{DB}/x" in world.listed()
    world.ingest(event([], [changed("x", "DROP")], at=-2, job="tidy"))
    assert f"{DB}/x" not in world.listed()
    world.ingest(event(["b"], ["x"], at=-1, job="rebuild"))
    assert edges(world) == {"b > x"}


def test_a_renamed_table_keeps_its_results_and_its_consumers(in_every_order):
    story = event([], [asserted("old", False)], at=-3), event(["old"], ["x"], at=-2, job="b")
    for world in in_every_order(*story, event([], [changed("new", "RENAME", "old")], at=-1, job="move")):
        assert edges(world) == {"new > x"}
        assert world.trust() == {f"{DB}/new": 0, f"{DB}/x": 20}


def test_a_table_that_is_swapped_in_each_night_stays_linked_to_its_inputs(world):
    for at in (-4, -2):
        world.ingest(
            [event(["a"], ["next"], at=at), event([], [changed("x", "RENAME", "next")], at=at + 1, job="swap")]
        )
        assert edges(world) == ({"a > x"} if at == -4 else {"a > next", "next > x"})
    world.ingest(event(["a"], ["next"], at=0))
    assert edges(world) == {"a > next", "next > x"}


def test_the_lineage_facet_is_more_exact_than_inputs_times_outputs(world):
    world.ingest(event(["a", "b"], [dataset("x", lineage={"inputs": [dataset("a")]}), "y"]))
    assert edges(world) == {"a > x", "a > y", "b > y"}


GX_FACET = {"assertions": [{"expectationType": "not_null", "column": "id", "success": False}]}
RUN_FACET = {"tests": [{"name": "not_null", "status": "fail"}]}


@pytest.mark.parametrize(
    "events",
    [
        [event([asserted("a", False, "inputFacets")])],
        [event([asserted("a", False)])],
        [event([], [asserted("a", False, "outputFacets")])],
        [event([asserted("a", False) | {"inputFacets": asserted("a", False)["facets"]}])],
        [event([dataset("a", greatExpectations_assertions=GX_FACET)])],
        [event(["a"], test=RUN_FACET)],
        [event(test=RUN_FACET), event(["a"], kind="START")],
        [{"eventTime": hours(0), "dataset": asserted("a", False)}],
    ],
)
def test_a_failed_assertion_counts_once_wherever_it_is_put(world, events):
    for one in events:
        world.ingest(one)
    assert [(check.name, check.status) for check in world.show("a").checks] == [("not_null", "failed")]


def test_only_a_newer_pass_clears_a_failed_assertion(world):
    world.ingest([event([asserted("a", False)], at=-3), event([asserted("a", True)], at=-4), event(["a"], at=-2)])
    assert world.show("a").cqs == 0
    world.ingest(event([asserted("a", True)], at=-1))
    assert world.show("a").cqs == 100


def test_a_password_in_a_namespace_is_not_kept(world):
    world.ingest(event(["postgres://etl:secret@db/a"], ["x"]))
    assert edges(world) == {"a > x"}


EVENTS = [event(["a"], ["b"]), event(["b"], ["c"], job="next")]
LINES = "".join(json.dumps(one) + "\n" for one in EVENTS).encode()


@pytest.mark.parametrize(
    "files",
    [
        {"all.json": json.dumps(EVENTS).encode()},
        {"all.jsonl": LINES},
        {"all.jsonl.gz": gzip.compress(LINES)},
        {"1.json": json.dumps(EVENTS[0]).encode(), "2.json": json.dumps(EVENTS[1], indent=2).encode("utf-16")},
    ],
)
def test_files_of_events(world, tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert qss_json("ingest", tmp_path)["edges"] == 2
    assert edges(world) == {"a > b", "b > c"}


def test_a_bad_event_in_a_file_is_named_and_the_others_are_kept(world, tmp_path):
    (tmp_path / "log.jsonl").write_bytes(LINES + json.dumps(event() | {"eventTime": "soon"}).encode())
    assert "log.jsonl: line 3: eventTime" in qss("ingest", tmp_path / "log.jsonl", status=1).stderr
    assert edges(world) == {"a > b", "b > c"}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"job": None}, "job: is missing"),
        ({"eventTime": hours(100)}, "more than a day ahead"),
        ({"eventType": "DONE"}, "eventType"),
        ({"inputs": [{"name": "a"}]}, r"inputs\[0\].namespace"),
        (
            {"inputs": [dataset(f"i{n}") for n in range(1001)], "outputs": [dataset(f"o{n}") for n in range(1001)]},
            "more",
        ),
    ],
)
def test_a_bad_event_names_its_cause(world, fault, message):
    with pytest.raises(InvalidInput, match=message):
        world.ingest(event(["a"], ["b"]) | fault)
    assert world.listed() == {}


@pytest.mark.parametrize("kind", ["START", "RUNNING", "FAIL"])
def test_a_run_that_is_not_complete_drops_no_check(world, kind):
    other = dataset("a", dataQualityAssertions={"assertions": [{"assertion": "row_count", "success": True}]})
    world.ingest([event([asserted("a", False)], at=-2), event([other], kind=kind, at=-1)])
    assert world.statuses("a") == {"not_null": "failed", "row_count": "passed"}


def test_a_runs_own_tests_are_about_what_it_wrote(in_every_order):
    for world in in_every_order(event(["a"], kind="START", test=RUN_FACET), event([], ["x"])):
        assert (world.show("a").cqs, world.show("x").cqs) == (None, 0)


def test_a_published_table_keeps_its_failure_while_the_next_batch_passes(world):
    def publish(at):
        world.ingest(event([], [changed("s.orders", "RENAME", "s.next")], at=at, job="publish"))

    for at, outcome in ((-6, "F"), (-3, "P")):
        world.ingest(event(["s.raw"], ["s.next"], at=at))
        world.result("s.next", outcome, time=hours(at + 1))
        if outcome == "F":
            publish(at + 2)
        assert world.holds("s.orders")
    publish(-1)
    assert not world.holds("s.orders")


def test_describing_a_former_name_or_a_late_word_on_a_drop_changes_no_tables_fate(world):
    world.ingest(event([], [changed("new", "RENAME", "old"), changed("x", "DROP")], at=-4, run="r", job="tidy"))
    world.ingest([event([], ["x"], at=-3), event(kind="OTHER", at=-2, run="r", job="tidy")])
    world.ingest({"eventTime": hours(-1), "dataset": dataset("old", ownership={"owners": [{"name": "us"}]})})
    assert set(world.listed()) == {f"{DB}/new", f"{DB}/x"}


def test_a_newer_symlink_replaces_the_one_into_its_namespace(in_every_order):
    links = (("s.a", -3), ("glue://g/s.c", -2), ("s.b", -1))
    for world in in_every_order(*(event([], [linked("s3://lake/x", name)], at=at) for name, at in links)):
        assert world.show("s3://lake/x").aliases == ["glue://g/s.c", f"{DB}/s.b"]


@pytest.mark.parametrize(
    "facet",
    [{"tags": {"tags": [{"key": "k", "value": "\ud800"}]}}, {"tags": ["pii"]}, {"ownership": {"owners": ["x"]}}],
)
def test_a_fault_in_a_facet_that_only_describes_costs_nothing_else(world, facet):
    world.ingest(event(["a"], [dataset("b", **facet, **asserted("b", None)["facets"])]))
    assert (edges(world), world.statuses("b")) == ({"a > b"}, {"not_null": "errored"})


@pytest.mark.parametrize(("status", "trust"), [("skip", 100), ("fail", 50), ("Passed", 100), ("warn", 75)])
def test_an_assertions_status_outranks_its_success(world, status, trust):
    assertions = [{"assertion": "a", "success": True}, {"assertion": "b", "success": False, "status": status}]
    world.ingest(event([dataset("a.t", dataQualityAssertions={"assertions": assertions})], []))
    assert world.show("a.t").trust_score == trust
