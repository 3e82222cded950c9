"""Old history is thinned, and no answer changes."""

from datetime import timedelta
from unittest.mock import patch

import pytest
from sqlalchemy import func, select, update

from qss.documents import operations as op
from qss.model.errors import InvalidInput
from qss.model.records import Dataset
from qss.service.intake import renames
from qss.service.scheduler.retention import prune_when_due
from qss.service.scheduler.thinning import thin_when_due
from qss.settings import read_settings
from qss.store import tables, thinning
from qss.store.mesh import builds
from qss.store.sources import runs
from tests.events import DB, changed, edges, event
from tests.world import START, World, checks


def daily(world, outcomes, dataset="a.t", **fields):
    """A result a day, from a Monday."""
    for one in outcomes:
        world.result(dataset, one, **fields)
        world.wait("1d")


def thin(world):
    """Long after, with every failure that has ended settled."""
    world.service.thin_after = "never"
    for wait in ("1m", "1h", "40d"):
        world.wait(wait)
        world.score()
    world.service.thin_after = timedelta(days=31)
    return thin_when_due(world.service)


def days(world, dataset="a.t", kind="result"):
    return sorted((one.time - START).days for one in world.call(op.HISTORY, id=dataset, kind=kind, limit=999).items)


def test_a_pass_a_week_stays_with_each_failure_and_the_passes_around_it(world):
    daily(world, "PPPPPPP" "PPPFFPP" "PPPP")  # fmt: skip
    thin(world)
    assert days(world) == [0, 6, 9, 10, 11, 12, 13, 17]
    assert World(world.url).statuses("a.t") == {"c0": "passed"}
    assert thin(world) == 0


def test_a_pass_that_differs_or_is_of_another_partition_stays(world):
    daily(world, ["PP", "PP", "PP", "PS", "PP", "PP", "PP"])
    for number in range(4):
        daily(world, "P", "b.t", partition=f"p{number}")
    thin(world)
    assert (days(world), len(days(world, "b.t"))) == ([0, 2, 3, 4, 6], 4)


def test_nothing_goes_while_the_dataset_fails_under_any_name(world):
    world.store(datasets=[Dataset("catalog", "a.t", aliases=("b.t",))])
    daily(world, "PPPPP")
    daily(world, "F", "b.t")
    thin(world)
    assert len(days(world)) == 6


def test_a_thinned_result_that_comes_again_clears_nothing(world):
    undated = [{"dataset": "a.t", "run": f"run {number}", "checks": checks("P")} for number in range(4)]
    for one in undated:
        world.ingest(one)
        world.wait("1h")
    assert thin(world) == 2
    world.result("a.t", "F")
    world.wait("1h")
    assert (world.ingest(undated).duplicates, world.holds("a.t")) == (4, True)


def test_what_a_rename_has_carried_over_is_not_carried_again(world):
    daily(world, "PPP", f"{DB}/staging.t")
    world.ingest(event([], [changed("prod.t", "RENAME", "staging.t")], at=60))
    daily(world, "PPPP", f"{DB}/prod.t")
    thinned = thin(world)
    with patch.object(renames, "store_results", side_effect=AssertionError):  # it would be called without end
        world.result(f"{DB}/prod.t", "F")
    assert (thinned, world.holds(f"{DB}/prod.t")) == (3, True)


def test_the_first_pass_after_a_gap_stays_to_date_a_failure_that_comes_late(world):
    daily(world, "P")
    world.wait("69d")
    daily(world, "PPP")
    thin(world)
    assert days(world) == [0, 70, 72]


def test_scores_keep_each_change_of_status_and_a_weeks_lowest_and_last(world):
    for failures in (0, 1, 3, 2, 1, 2, 1, 19):
        daily(world, ["f" * failures + "p" * (40 - failures)])
        world.now -= timedelta(days=1)
        world.score()
        world.wait("1d")
    before = {one.time: one for one in world.call(op.HISTORY, id="a.t", kind="score").items}
    assert len({one.status for one in before.values() if one.trust_score > 90}) == 1
    thin(world)
    assert days(world, kind="score")[:4] == [0, 2, 6, 7]


def test_a_thinned_run_keeps_its_builds_whatever_is_sent_again(world):
    def built():
        with world.service.store.read() as db:
            return sorted(builds.of(db, [f"{DB}/x"])[f"{DB}/x"])

    def whole():
        with world.service.store.read() as db:
            job = db.scalar(select(tables.runs.c.job))
            return {id_ for id_, run in runs.of_job(db, job, [*"01234"]).items() if run.inputs}

    starts = [event([f"in{n}"], [changed("x", "OVERWRITE")], "START", 2 * n - 20, run=str(n)) for n in range(5)]
    ends = [event([], ["x"], at=2 * n - 19, run=str(n)) for n in range(1, 5)]
    world.ingest(starts + ends)
    before = built(), edges(world)
    thin(world)
    assert whole() == {"0", "3", "4"}
    world.ingest(ends)
    assert (built(), edges(world)) == before

    world.ingest(
        [
            event(["in1"], [changed("x", "OVERWRITE")], kind, at, run="1")
            for kind, at in (("START", 9), ("COMPLETE", 10))
        ]
    )
    assert (len(built()), edges(world)) == (5, {"in1 > x"})
    assert all(build in built() for build in before[0])


def test_a_run_whose_retry_is_still_going_keeps_its_lineage(world):
    world.wait("1d")
    world.ingest([event(["old"], ["x"], kind, at, run="0") for kind, at in (("START", 0), ("FAIL", 1), ("START", 2))])
    world.ingest([event(["new"], ["x"], at=at) for at in (3, 4, 5)])
    thin(world)
    world.ingest(event([], ["x"], at=40 * 24, run="0"))
    assert edges(world) == {"old > x"}


def test_a_long_history_goes_in_several_transactions(world, monkeypatch):
    monkeypatch.setattr("qss.service.scheduler.thinning.ROWS_AT_ONCE", 2)
    daily(world, "PPPPPPP")
    with patch.object(thinning, "remove_results", wraps=thinning.remove_results) as removal:
        assert thin(world) == 5
    assert [len(call.kwargs["serials"]) for call in removal.call_args_list] == [2, 2, 1]


@pytest.mark.parametrize(
    ("is_new", "setting", "left"), [(True, None, 2), (True, "never", 4), (False, None, 4), (False, "10d", 2)]
)
def test_only_a_new_store_is_thinned_unasked(world, monkeypatch, is_new, setting, left):
    monkeypatch.setenv("QSS_THIN_AFTER", setting or "")
    world.service.thin_after = read_settings().thin_after
    if not is_new:
        with world.service.store.write() as db:
            db.execute(update(tables.state).values(thins=False))
    daily(world, "PPPP")
    for wait in ("1d", "40d"):
        world.wait(wait)
        world.score()
    assert len(days(world)) == left


def test_an_age_must_be_a_day_or_more(monkeypatch):
    monkeypatch.setenv("QSS_THIN_AFTER", "1h")
    with pytest.raises(InvalidInput, match="QSS_THIN_AFTER: must be greater"):
        read_settings()


def test_pruning_takes_the_ids_of_thinned_results_but_not_the_newest_score_change(world):
    daily(world, "PPPP")
    thin(world)
    with world.service.store.write() as db:
        newest = db.scalar(select(func.max(tables.score_history.c.serial)))
        db.execute(tables.scores.delete())  # as when its dataset has gone
    world.service.retention = timedelta(days=1)
    world.wait("2d")
    assert prune_when_due(world.service) > 0
    with world.service.store.read() as db:
        assert db.scalars(select(tables.score_history.c.serial)).all() == [newest]
        assert db.execute(select(tables.thinned_results)).all() == []
