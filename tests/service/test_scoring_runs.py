"""The lease, the run that has nothing to do, and retention."""

from datetime import timedelta

import pytest
from sqlalchemy import func, select

from qss.documents import operations as op
from qss.model.errors import Unavailable
from qss.service import core
from qss.service.consumers import gate
from qss.service.scheduler.lease import Lease
from qss.service.scheduler.review import Review
from qss.store import tables
from qss.store.outcomes import scoring
from tests.events import edges, event
from tests.world import World, hours


def rows(world, table):
    with world.service.store.read() as db:
        return db.scalar(select(func.count()).select_from(table))


def test_a_run_that_lost_its_lease_cannot_commit(example):
    with Lease(example.service) as lease:
        with example.service.store.write() as db:
            assert not scoring.lease(db, "another", example.now, hours(1))
        example.wait("31s")
        assert example.score().changed == 4
        with pytest.raises(Unavailable, match="lost its lease"), lease.transaction():
            pass


def test_with_nothing_new_a_new_process_builds_no_mesh(example, monkeypatch):
    first, another = example.score(), World(example.url)
    another.now = example.now
    monkeypatch.setattr(core, "build_snapshot", lambda *_: pytest.fail("it built the mesh"))
    again = another.score()
    assert (again.changed, again.statuses) == (0, first.statuses)


def test_time_alone_still_ends_an_override_and_ages_evidence(example):
    example.policy("domains: {sales: {freshness: 3h}}")
    example.call(op.OVERRIDE, id="aml.screening", duration="1h", reason="known")
    changes = []
    for wait in ("1s", "30m", "31m", "1h", "1h"):
        example.wait(wait)
        changes.append(example.score().changed)
    assert changes == [1, 0, 1, 0, 2]


def test_a_slow_run_does_not_release_a_hold_that_a_newer_result_upholds(world):
    world.result("a.t", "F")
    world.gate("a.t")
    world.result("a.t", "P")
    with world.service.reading() as (db, snapshot):
        review = Review(world.service, db, snapshot, None, ())
    assert list(review.changes.values()) == [None]
    world.result("a.t", "F")
    with world.service.store.write() as db:
        review.record(db)
    assert [hold.released_at for hold in world.call(op.HOLDS, released=True).items] == [None]


def test_incidents_that_open_together_group_under_their_roots(world):
    world.edges("a > b > fine > c", "x > y > x", "alone > fine2")
    world.ingest([{"dataset": name, "checks": [{"name": "c", "status": "failed"}]} for name in [*"abcxy", "alone"]])
    assert world.incidents() == {"a": ["b", "c"], "x": ["y"], "alone": []}


def test_retention_takes_old_history_and_nothing_current_or_cited(world):
    world.ingest([event(["old"], ["x"], at=-3), event(["a"], ["x"], at=-2), event(["b"], ["x"], "FAIL", -1)])
    for dataset in ("decided", "forgotten", "newest"):
        world.result(dataset, "F")
        world.gate(dataset)
        world.score()
    world.call(op.REJECT, id="decided", reason="wrong")
    for dataset in ("decided", "forgotten", "newest"):
        world.result(dataset, "P")
    world.result("forgotten", "f", suite="retired")
    world.retire("forgotten", suite="retired")
    world.result("forgotten", "p", suite="other")
    for wait in ("1m", "10m", "29d"):
        world.wait(wait)
        world.score()
    world.service.retention = timedelta(days=30)
    assert world.score().pruned == 0

    world.wait("32d")
    before = world.listed(), world.call(op.AUDIT), edges(world)
    assert world.score().pruned > 0
    assert (World(world.url).trust(), *before) == (world.trust(), world.listed(), world.call(op.AUDIT), edges(world))
    assert [one.rejected_by for one in world.call(op.HISTORY, id="decided", kind="result").items] == [None, "qss"]
    assert [world.call(op.HISTORY, id="newest", kind=kind).total for kind in ("result", "score")] == [1, 1]
    assert {one.dataset for one in world.call(op.INCIDENTS, cleared=True).items} == {"decided", "newest"}
    assert (rows(world, tables.runs), rows(world, tables.holds), rows(world, tables.score_history)) == (1, 0, 7)
    world.ingest(event(["c"], ["x"], "START", 0))
    assert edges(world) == {"a > x", "b > x", "c > x"}


def test_retention_keeps_a_run_that_is_still_going(world):
    world.service.retention = timedelta(days=1)
    world.ingest(event(["a"], kind="START", run="long"))
    world.wait("2d")
    world.score()
    world.ingest(event([], ["x"], at=47, run="long"))
    assert edges(world) == {"a > x"}


def test_a_slow_gate_does_not_release_a_hold_that_a_newer_result_upholds(world, monkeypatch):
    world.result("a.t", "F")
    world.gate("a.t")
    world.result("a.t", "P")
    monkeypatch.setattr(gate, "hold_from", lambda *_: world.result("a.t", "F") and None)
    assert not world.holds("a.t")
    assert [hold.released_at for hold in world.call(op.HOLDS, released=True).items] == [None]
