"""Which datasets were built from bad data, and in which order they must be built again."""

import heapq
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from qss.model.records import FAILING, Build, Exposure, Result
from qss.scoring.graph import UNREACHED, Nodes
from qss.scoring.judging import CurrentCheck
from qss.scoring.mesh import Mesh

_NEVER = datetime.max.replace(tzinfo=UTC)
_INSTANT = timedelta(microseconds=1)
_UNPUBLISHED = ("pre_stage", "post_stage")

BuildsOf = Callable[[Collection[int]], Mapping[int, Sequence[Build]]]
"""Each dataset's builds, oldest first."""

_Periods = list[tuple[datetime, datetime]]


class Spell(NamedTuple):
    """One check's unbroken run of failures, by the results' own times."""

    last: CurrentCheck
    passed_at: datetime | None
    """Since when unchecked data may have been there to read."""
    failed_at: datetime
    mended_at: datetime | None = None

    def may_be_cut_off(self, mesh: Mesh, cause: int) -> bool:
        """Whether a job has changed since, which is much quicker to tell than what that has left behind."""
        return bool(mesh.structure.last_rewired[cause] > (self.passed_at.timestamp() if self.passed_at else 0))

    def period(self, builds: Sequence[Build]) -> tuple[datetime, datetime]:
        """Data goes bad, and good again, when it is built, and not when it is checked."""
        before = [build.finished_at for build in builds if build.finished_at <= self.failed_at]
        unchecked = [time for time in before if time > self.passed_at] if self.passed_at else before[-1:]
        if self.mended_at is None:
            return min(unchecked, default=self.failed_at), _NEVER
        repairs = (one.finished_at for one in builds if self.last.time < one.finished_at <= self.mended_at)
        return min(unchecked, default=self.failed_at), max(repairs, default=self.mended_at)


def spells_in(history: Iterable[tuple[Result, list[CurrentCheck]]], current: Iterable[CurrentCheck]) -> list[Spell]:
    """From a dataset's judged results, oldest first, and what fails now. One that was overridden is none."""
    running: dict[object, tuple[Spell, Result]] = {}
    ended: list[Spell] = []
    last_whole: dict[str, datetime] = {}
    last_pass: dict[object, datetime] = {}
    for result, checks in history:
        listed = {(one.identity, one.partition): one for one in checks}
        for key, (_, failed) in list(running.items()):
            status = listed[key].check.status if key in listed else "skipped" if result.partial else "passed"
            another_batch = result.run and result.run == failed.run and result.batch != failed.batch
            follows = (result.suite, result.partition) == (failed.suite, failed.partition) and result.time > failed.time
            if follows and status == "passed" and not another_batch:
                ended.append(running.pop(key)[0]._replace(mended_at=result.time))
        for key, one in listed.items():
            if one.check.status in FAILING and (one.weight or one.check.gating):
                before = last_pass.get(one.identity) or last_whole.get(result.suite)
                passed_at = result.time if result.stage in _UNPUBLISHED else before
                spell = running[key][0] if key in running else Spell(one, passed_at, result.time)
                running[key] = spell._replace(last=one), result
        last_pass |= {one.identity: result.time for one in checks if one.check.status == "passed"}
        if not result.partial:
            last_whole[result.suite] = result.time
    standing = {(one.identity, one.partition) for one in current}
    going_on = [spell for key, (spell, _) in running.items() if key in standing]
    return [spell for spell in (*ended, *going_on) if not spell.last.overridden]


class Trace:
    """Follows one dataset's bad data from build to build. One with no known build passes it on, as a view does."""

    def __init__(
        self,
        mesh: Mesh,
        cause: int,
        spells: Sequence[Spell],
        builds_of: BuildsOf,
        towards: int | None = None,
        closed_at: datetime | None = None,
    ) -> None:
        self._mesh, self._columns, self._cause = mesh, mesh.structure.columns, cause
        self._former, self._closed_at = mesh.structure.former_links, closed_at
        self._builds_of, self._builds = builds_of, dict(builds_of([cause]))
        self._is_late = any(spell.last.check.dimension == "timeliness" for spell in spells)
        # An increment brings what was late. And a failure that stops nothing is not worth a full refresh.
        self._rows_stay = any(one.last.check.gating and one.last.check.dimension != "timeliness" for one in spells)
        self._bad: dict[int, _Periods] = {}
        """By place."""
        for spell in spells:
            for place in self._columns.places_of(cause, spell.last.check):
                self._bad.setdefault(place, []).append(spell.period(self._builds[cause]))
        max_hops, ever = mesh.policy.defaults.max_hops, self._former.with_present
        self._present_hops = self._columns.graph.hops_from(list(self._bad), max_hops)
        self._hops = ever.hops_from(list(self._bad), max_hops) if self._former.into else self._present_hops
        if towards is not None:
            leads_there = self._columns.by_dataset(ever.hops_to(self._columns.within(towards), max_hops)) != UNREACHED
            self._hops = np.where(leads_there[self._columns.owner], self._hops, UNREACHED)
        self._follow()

    @cached_property
    def bad_places(self) -> Nodes:
        """Now. Not in a dropped dataset, which nobody can rebuild."""
        places = np.array([place for place, periods in self._bad.items() if periods[-1][1] == _NEVER], dtype=np.intp)
        owners = self._columns.owner[places]
        return places.compress((owners != self._cause) & self._mesh.listed[owners])

    @property
    def cut_off_places(self) -> Nodes:
        """The bad places to which the lineage no longer leads."""
        return self.bad_places.compress(self._present_hops[self.bad_places] == UNREACHED)

    @cached_property
    def exposed(self) -> set[int]:
        return {node for node in self._columns.owner[self.bad_places].tolist() if self._builds[node]}

    @cached_property
    def rebuilt(self) -> dict[int, datetime]:
        """Those that were exposed, with the time since which they are not."""
        ends: dict[int, datetime] = {}
        for place, periods in self._bad.items():
            if self._builds[node := int(self._columns.owner[place])] and node != self._cause:
                ends[node] = max(periods[-1][1], ends.get(node, periods[-1][1]))
        return {node: end for node, end in ends.items() if end != _NEVER}

    @cached_property
    def reach(self) -> Nodes:
        return np.flatnonzero((self._columns.by_dataset(self._present_hops) > 0) & self._mesh.listed)

    def needs_full_refresh(self, node: int) -> bool:
        return self._rows_stay and node in self.exposed and self._builds[node][-1].kind == "increment"

    def label(self, node: int) -> Exposure:
        """Of a dataset whose builds are known. Where data is late, not having been built is no comfort."""
        return "exposed" if node in self.exposed else "not_yet" if self._bad and not self._is_late else "unknown"

    def waits_for(self) -> dict[int, set[int]]:
        """For each dataset that has had bad data, those of its present inputs that had it."""
        inputs: dict[int, set[int]] = {}
        for place in self._bad:
            if (node := int(self._columns.owner[place])) != self._cause:
                parents = self._columns.owner[self._bad_parents(place)].tolist()
                inputs.setdefault(node, set()).update(parents)
        return inputs

    def _follow(self) -> None:
        """A place is looked at again whenever a parent's periods grow, which they cannot do for ever."""
        graph, owner = self._former.with_present, self._columns.owner
        waiting: list[tuple[int, int]] = []
        queued: set[int] = set()

        def offer_children(place: int) -> None:
            children = graph.children(place)
            children = children[(self._hops[children] > 0) & (owner[children] != self._cause)]
            for child in set(children.tolist()) - queued:
                queued.add(child)
                heapq.heappush(waiting, (self._hops[child], child))

        for place in self._bad:
            offer_children(place)
        while waiting:
            if int(owner[waiting[0][1]]) not in self._builds:
                self._builds |= self._builds_of(set(owner[list(queued)].tolist()) - self._builds.keys())
            _, place = heapq.heappop(waiting)
            queued.remove(place)
            periods = _built_from(_joined(self._bad_inputs(place)), self._builds[int(owner[place])], self._rows_stay)
            if periods != self._bad.get(place, []):
                self._bad[place] = periods
                offer_children(place)

    def _bad_inputs(self, place: int) -> Iterator[tuple[datetime, datetime]]:
        """When a build of it would have read bad data."""
        for parent in self._bad_parents(place):
            yield from self._bad[parent]
        for parent, until in self._former.into.get(place, {}).items():
            for start, end in self._bad.get(parent, ()):
                if start <= until and not (self._closed_at and until <= self._closed_at):
                    yield start, min(end, until + _INSTANT)

    def _bad_parents(self, place: int) -> list[int]:
        """On a cycle only those nearer the cause: each would otherwise wait for the other."""
        owner, cycles, hops = self._columns.owner, self._mesh.graph.components, self._dataset_hops
        parents, node = self._columns.graph.parents(place), owner[place]
        forward = (cycles[owner[parents]] != cycles[node]) | (hops[owner[parents]] < hops[node])
        return [parent for parent in parents[forward].tolist() if parent in self._bad]

    @cached_property
    def _dataset_hops(self) -> Nodes:
        present = self._columns.by_dataset(self._present_hops)
        return np.where(present == UNREACHED, self._columns.by_dataset(self._hops), present)


def rebuild_order(waits_for: Mapping[int, set[int]], counted: Collection[int]) -> dict[int, int]:
    """The step of each counted dataset, from 1. Those of one step do not depend on each other."""
    steps: dict[int, int] = {}
    for node in TopologicalSorter(waits_for).static_order():
        steps[node] = max((steps[parent] for parent in waits_for.get(node, ())), default=0) + (node in counted)
    return {node: steps[node] for node in counted}


def _built_from(read: _Periods, builds: Sequence[Build], rows_stay: bool) -> _Periods:
    """What a build read stays until another has replaced it."""
    if not builds:
        return read
    periods, replaced_at = [], _NEVER
    for build in reversed(builds):
        if any(start <= build.finished_at and build.started_at < stop for start, stop in read):
            periods.append((build.finished_at, replaced_at))
        if build.kind != "increment" or not rows_stay:
            replaced_at = build.finished_at
    return _joined(periods)


def _joined(periods: Iterable[tuple[datetime, datetime]]) -> _Periods:
    joined: _Periods = []
    for start, end in sorted(periods):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
