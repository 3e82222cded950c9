"""A dataset's scores over its whole history, thinned to what a chart can show."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from math import inf
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection

from qss.checks.quality import can_fault_a_pass, cqs, judged
from qss.documents.trend import ResultScore, ScoreTrend, StoredTrust, TrendQuery
from qss.scoring import trust
from qss.service.core import Service
from qss.service.mesh.snapshots import Snapshot
from qss.store.outcomes import history
from qss.store.outcomes.history import PastTrust

SLOTS = 150
"""The period is cut into this many equal parts, and each keeps at most two points."""


class _Scored(NamedTuple):
    time: datetime
    suite: str
    score: float
    failed: int


Point = TypeVar("Point", _Scored, PastTrust)


def trend(service: Service, query: TrendQuery) -> ScoreTrend:
    """Trust is given only as it was stored: it rests on lineage and upstream scores that cannot be had for the past."""
    with service.reading() as (db, snapshot):
        node = snapshot.mesh.find_any(query.id)
        if not snapshot.mesh.rules(node).scoring:
            return ScoreTrend()
        entry = snapshot.mesh.catalog[node]
        stored = history.past_trust(db, [*{*entry.names, *entry.spellings}])
        results = _result_scores(db, snapshot, node)
    results = _thinned(results, lambda one: (one.score, -one.failed))
    stored = _thinned(stored, lambda one: inf if one.score is None else one.score)
    return ScoreTrend(
        results=[ResultScore(**one._asdict() | {"score": trust.shown(one.score)}) for one in results],
        trust=[StoredTrust(**one._asdict()) for one in stored],
    )


def _result_scores(db: Connection, snapshot: Snapshot, node: int) -> list[_Scored]:
    """Oldest first, and of one time the lowest last. A result whose checks are all skipped has no score."""
    mesh = snapshot.mesh
    names, rules = mesh.catalog[node].names, mesh.rules(node)
    # Most results are spotless, and their checks need not be read.
    read_all = can_fault_a_pass(rules)
    points = [] if read_all else [_Scored(time, suite, 100, 0) for time, suite in history.spotless_results(db, names)]
    by_row_counts = any(rule.pass_percent is not None for rule in rules.checks)
    for result, times in history.alike_results(db, names, by_row_counts, spotless_too=read_all):
        checks = judged(mesh.catalog, node, result, (), (), mesh.policy, snapshot.now)
        if (score := cqs(checks)) is not None:
            failed = sum(one.failing for one in checks)
            points += [_Scored(time, result.suite, score, failed) for time in times]
    return sorted(points, key=lambda one: (one.time, -one.score))


def _thinned(points: Sequence[Point], height: Callable[[Point], Any]) -> list[Point]:
    """The first point, and the lowest and the last of each slot: so every dip stays, and so does its end."""
    if not points:
        return []
    start = points[0].time
    width = max((points[-1].time - start) / SLOTS, timedelta.resolution)
    kept = [points[0]]
    for _, of_slot in groupby(points, lambda one: (one.time - start) // width):
        some = list(of_slot)
        kept += [min(some, key=height), some[-1]]
    return [point for point, _ in groupby(kept)]
