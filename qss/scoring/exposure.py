"""Which datasets were built from bad data, and in which order they must be built again."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np

from qss.checks.windows import Spell
from qss.lineage.builds import EVER, INSTANT, NEVER, REPLACES_ROWS, Period, built_from, is_table, joined
from qss.lineage.graph import UNREACHED
from qss.model.arrays import Nodes
from qss.model.records import Assumption, Build, BuildKind, Exposure
from qss.scoring.mesh import Mesh

BuildsOf = Callable[[Collection[int]], Mapping[int, Sequence[Build]]]
"""Each dataset's builds, oldest first."""

Assumed = dict[Assumption, Nodes]
"""The places that are clean only if an assumption holds."""

_Bad = dict[int, list[Period]]
"""By place."""


class Trace:
    """Follows one dataset's bad data from build to build, through the lineage as it is and as it was."""

    def __init__(
        self,
        mesh: Mesh,
        cause: int,
        spells: Sequence[Spell],
        builds_of: BuildsOf,
        towards: int | None = None,
        changes_since: datetime = EVER,
    ) -> None:
        self._mesh, self._cause, self._spells = mesh, cause, spells
        self._columns, self._former = mesh.structure.columns, mesh.structure.former_links
        self._owner, self._changes_since = self._former.owner, changes_since
        self._widened_at = {edge: at for edge, at in mesh.structure.former.widened_at.items() if at > changes_since}
        self._builds_of, self._builds = builds_of, dict(builds_of([cause]))

        starts = sorted({place for spell in spells for place in self._columns.places_of(cause, spell.last.check)})
        max_hops, graph = mesh.policy.defaults.max_hops, self._former.with_present
        self._present_hops = self._columns.graph.hops_from(starts, max_hops)
        self._hops = graph.hops_from(starts, max_hops) if self._former.into else self._present_hops
        if towards is not None:
            on_the_way = self._owner[graph.hops_to(self._columns.within(towards), max_hops) != UNREACHED]
            self._hops = np.where(np.isin(self._owner, on_the_way), self._hops, UNREACHED)

        alike = defaultdict(list)
        for spell in spells:
            alike[spell.outlasts_increments, spell.last.data_source].append(spell)
        self._clean_since: dict[int, datetime] = {}
        self._lasting: set[int] = set()
        """The places whose bad rows no increment removes."""
        for (rows_stay, data_source), some in alike.items():
            for place, periods in self._follow(some, rows_stay, data_source).items():
                if periods and place < self._columns.graph.size:
                    end = max(one.end for one in periods)
                    self._clean_since[place] = max(end, self._clean_since.get(place, end))
                    self._lasting |= {place} if rows_stay and end == NEVER else set()

    @cached_property
    def bad_places(self) -> Nodes:
        """Now. Not in a dropped dataset, which nobody can rebuild."""
        places = np.array([place for place, time in self._clean_since.items() if time == NEVER], dtype=np.intp)
        owners = self._owner[places]
        # A check of what the cause is built from can pass again before the cause is rebuilt.
        is_mended = all(spell.mended_at for spell in self._spells)
        return places.compress(((owners != self._cause) | is_mended) & self._mesh.listed[owners])

    @property
    def cut_off_places(self) -> Nodes:
        """The bad places to which the lineage no longer leads."""
        return self.bad_places.compress(self._present_hops[self.bad_places] == UNREACHED)

    @cached_property
    def exposed(self) -> set[int]:
        return {node for node in self._owner[self.bad_places].tolist() if is_table(self._builds[node])}

    @cached_property
    def rebuilt(self) -> dict[int, datetime]:
        """Those that were exposed, with the time since which they are not."""
        ends: dict[int, datetime] = {}
        for place, time in self._clean_since.items():
            if is_table(self._builds[node := int(self._owner[place])]) and node != self._cause:
                ends[node] = max(time, ends.get(node, time))
        return {node: end for node, end in ends.items() if end != NEVER}

    @cached_property
    def reach(self) -> Nodes:
        return np.flatnonzero((self._columns.by_dataset(self._present_hops) > 0) & self._mesh.listed)

    @property
    def has_unknown_builds(self) -> bool:
        reached = set(self._owner[list(self._clean_since)].tolist())
        return any(build.kind == "unknown" for node in reached for build in self._builds[node])

    def kept_by(self, node: int) -> BuildKind | None:
        """The kind of its newest build, if running that again would leave its bad rows in place."""
        if node not in self.exposed or self._lasting.isdisjoint(self._columns.within(node).tolist()):
            return None
        kind = self._builds[node][-1].kind
        return None if kind in REPLACES_ROWS else kind

    def label(self, node: int) -> Exposure:
        """Of a table. Where data is late, not having been built is no comfort."""
        return "exposed" if node in self.exposed else "not_yet" if self._covers_every_failure else "unknown"

    def spares(self, places: Nodes) -> bool:
        """Whether these places, downstream of the cause, are known to hold none of its bad data."""
        return self._covers_every_failure and all(self._clean_since.get(one) != NEVER for one in places.tolist())

    @cached_property
    def _covers_every_failure(self) -> bool:
        followed = {spell.last.identity for spell in self._spells if not spell.is_late_data}
        failures = {one.identity for one in self._mesh.standings[self._cause].failures}
        return bool(followed) and failures <= followed

    def waits_for(self) -> dict[int, set[int]]:
        """For each dataset that has had bad data, those of its present inputs that had it."""
        inputs: dict[int, set[int]] = {}
        for place in self._clean_since:
            if (node := int(self._owner[place])) != self._cause or node in self.exposed:
                parents = [parent for parent in self._parents(place) if parent in self._clean_since]
                inputs.setdefault(node, set()).update(self._owner[parents].tolist())
        return inputs

    def _follow(self, spells: Sequence[Spell], rows_stay: bool, data_source: str | None) -> _Bad:
        """A place is looked at again whenever a parent's periods grow, which they cannot do for ever."""
        bad: _Bad = defaultdict(list)
        for spell in spells:
            for place in self._columns.places_of(self._cause, spell.last.check):
                bad[place] += spell.periods(_as_seen_from(data_source, self._builds[self._cause]))
        graph, owner = self._former.with_present, self._owner
        waiting: list[tuple[int, int]] = []
        queued: set[int] = set()

        def offer_children(place: int) -> None:
            children = graph.children(place)
            children = children[(self._hops[children] > 0) & (owner[children] != self._cause)]
            for child in set(children.tolist()) - queued:
                queued.add(child)
                heapq.heappush(waiting, (self._hops[child], child))

        for place in bad:
            offer_children(place)
        while waiting:
            if int(owner[waiting[0][1]]) not in self._builds:
                self._builds |= self._builds_of(set(owner[list(queued)].tolist()) - self._builds.keys())
            _, place = heapq.heappop(waiting)
            queued.remove(place)
            builds = _as_seen_from(data_source, self._builds[int(owner[place])])
            periods = built_from(joined(self._bad_inputs(place, bad)), builds, rows_stay)
            if periods != bad.get(place, []):
                bad[place] = periods
                offer_children(place)
        return bad

    def _bad_inputs(self, place: int, bad: _Bad) -> Iterator[Period]:
        """When a build of it would have read bad data."""
        for parent in self._parents(place):
            widened_at = self._widened_at.get((int(self._owner[parent]), int(self._owner[place])))
            yield from (one.within(widened_at + INSTANT, NEVER) if widened_at else one for one in bad.get(parent, ()))
        for parent, until in self._former.into.get(place, {}).items():
            if until > self._changes_since:
                yield from (one.within(EVER, until + INSTANT) for one in bad.get(parent, ()))

    def _parents(self, place: int) -> list[int]:
        """In the present lineage. On a cycle only those nearer the cause: each would otherwise wait for the other."""
        if place >= self._columns.graph.size:
            return []
        owner, cycles, hops = self._owner, self._mesh.graph.components, self._dataset_hops
        parents, node = self._columns.graph.parents(place), owner[place]
        forward = (cycles[owner[parents]] != cycles[node]) | (hops[owner[parents]] < hops[node])
        return list(parents[forward].tolist())

    @cached_property
    def _dataset_hops(self) -> Nodes:
        size = self._columns.graph.size
        present, ever = (self._columns.by_dataset(hops[:size]) for hops in (self._present_hops, self._hops))
        return np.where(present == UNREACHED, ever, present)


def _as_seen_from(data_source: str | None, builds: Sequence[Build]) -> Sequence[Build]:
    """A build on another dbt target may have been of another table, so it cleans nothing on this one."""
    if data_source is None or all(build.data_source != data_source for build in builds):
        return builds
    return [
        one._replace(kind="increment") if one.kind == "copy" and one.data_source not in (None, data_source) else one
        for one in builds
    ]


def rebuild_order(waits_for: Mapping[int, set[int]], counted: Collection[int]) -> dict[int, int]:
    """The step of each counted dataset, from 1. Those of one step do not depend on each other."""
    steps: dict[int, int] = {}
    for node in TopologicalSorter(waits_for).static_order():
        steps[node] = max((steps[parent] for parent in waits_for.get(node, ())), default=0) + (node in counted)
    return {node: steps[node] for node in counted}
