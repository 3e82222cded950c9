"""Which datasets were built from bad data: a failure's reach through time, from build to build."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property

import numpy as np

from qss.checks.windows import FailureWindow
from qss.lineage.adjacency import UNREACHED
from qss.lineage.builds import (
    EVER,
    INSTANT,
    JITTER,
    NEVER,
    REPLACES_ROWS,
    Period,
    built_from,
    is_table,
    joined,
    usual_gap,
)
from qss.lineage.columns import includes
from qss.lineage.history import Edge, LineageHistory
from qss.model.arrays import Nodes, distinct, numbers
from qss.model.records import Build, BuildKind, Exposure
from qss.scoring.mesh import Mesh

BuildsOf = Callable[[Collection[int]], Mapping[int, Sequence[Build]]]
"""Gives each dataset's builds, oldest first."""

_Bad = dict[int, list[Period]]
"""By the number of a place in its `LineageHistory`: when it held bad data."""


class Trace:
    """One dataset's bad data, followed through the lineage as it is and as it was.

    On a cycle, bad rows are not followed back towards their cause: no table there could ever be rebuilt.
    """

    def __init__(
        self,
        mesh: Mesh,
        cause: int,
        windows: Sequence[FailureWindow],
        builds_of: BuildsOf,
        changes_since: datetime = EVER,
        towards: int | None = None,
        round_cycles: bool = False,
    ) -> None:
        """With `towards`, only the way to that dataset is followed."""
        self._mesh, self._cause, self._windows = mesh, cause, windows
        self._changes_since, self._round_cycles = changes_since, round_cycles
        self._builds_of, self._builds = builds_of, dict(builds_of([cause]))
        self._starts = {one.last: mesh.structure.failure(cause, one.last).places for one in windows}
        starts = [place for some in self._starts.values() for place in some]
        history = self.history = LineageHistory(mesh.structure.columns, mesh.structure.ended_edges, starts)
        self._owner, self._hops = history.owner, history.hops
        self._present_hops = (
            history.present.hops_from(history.number(starts)) if history.has_ended_edges else self._hops
        )
        if towards is not None:
            on_the_way = self._owner[history.graph.search_upstream(np.flatnonzero(self._owner == towards)).reached()]
            self._hops = np.where(np.isin(self._owner, on_the_way), self._hops, UNREACHED)

        alike = defaultdict(list)
        for window in windows:
            alike[window.needs_full_rebuild, window.last.data_source].append(window)
        self._clean_since: dict[int, datetime] = {}
        """By place that has had bad data. NEVER if it still has."""
        self.beyond_increments: set[int] = set()
        """The datasets whose bad rows only a full rebuild removes."""
        for (rows_stay, data_source), some in alike.items():
            for place, periods in self._follow(some, rows_stay, data_source).items():
                if periods and self._owner[place] < mesh.graph.size:
                    end = max(one.end for one in periods)
                    self._clean_since[place] = max(end, self._clean_since.get(place, end))
                    self.beyond_increments |= {int(self._owner[place])} if rows_stay and end == NEVER else set()

    @property
    def bad_places(self) -> Nodes:
        """Those that hold bad data now. None is in a dropped dataset, which nobody can rebuild."""
        return self.history.places[self._bad]

    @property
    def cut_off_places(self) -> Nodes:
        """The bad places to which the lineage no longer leads."""
        still_fed = self.history.places[self._present_hops != UNREACHED]
        return self.bad_places.compress(
            ~np.isin(self.bad_places, still_fed) & ~np.isin(self._owner[self._bad], still_fed)
        )

    @cached_property
    def exposed(self) -> set[int]:
        """The tables that hold bad data now."""
        return {node for node in self._owner[self._bad].tolist() if is_table(self._builds[node])}

    @cached_property
    def rebuilt(self) -> dict[int, datetime]:
        """The tables that were exposed, each with the time since which it is not."""
        ends: dict[int, datetime] = {}
        for place, time in self._clean_since.items():
            if is_table(self._builds[node := int(self._owner[place])]) and node != self._cause:
                ends[node] = max(time, ends.get(node, time))
        return {node: end for node, end in ends.items() if end != NEVER}

    @property
    def downstream(self) -> Nodes:
        below = self.history.datasets[self.history.by_dataset(self._present_hops) > 0]
        return below.compress(self._mesh.listed[below])

    @property
    def has_unknown_builds(self) -> bool:
        reached = set(self._owner[list(self._clean_since)].tolist())
        return any(build.kind == "unknown" for node in reached for build in self._builds[node])

    @property
    def has_gone_round_a_cycle(self) -> bool:
        nodes = set(self._owner[list(self._clean_since)].tolist())
        return any(self._further_round(node) & nodes for node in nodes - {self._cause})

    def kept_by(self, node: int) -> BuildKind | None:
        """The kind of a dataset's usual build, if running that again would leave its bad rows in place."""
        if node not in self.exposed or node not in self.beyond_increments:
            return None
        *earlier, kind = (build.kind for build in self._builds[node])
        if kind in REPLACES_ROWS:  # after a full refresh, it goes back to increments
            return "increment" if earlier[-1:] == ["increment"] else None
        return kind

    def label(self, table: int) -> Exposure:
        """As to all of the cause's failures."""
        followed = {window.last.identity for window in self._windows}
        is_all = followed and {one.identity for one in self._mesh.qualities[self._cause].failures} <= followed
        return self.label_by_windows(table) if is_all or table in self.exposed else "unknown"

    def label_by_windows(self, table: int) -> Exposure:
        """Where data is late, a table that has not been built since is late too, unless it was not due."""
        if table in self.exposed:
            return "exposed"
        late = [one for one in self._windows if one.is_late_data]
        if not late:
            return "not_yet"
        on_the_way = distinct(self._owner[(self._hops >= 0) & (self._owner < self._mesh.graph.size)]).tolist()
        is_due = np.zeros(self._mesh.graph.size, dtype=bool)
        for node, builds in self._builds_of(on_the_way).items():
            is_due[node] = any(_was_due(builds, one) for one in late)
        is_late = self._mesh.graph.search_downstream([self._cause], is_due).finish()[table] != UNREACHED
        return "unknown" if is_late else "not_yet"

    def spares(self, places: Nodes) -> bool:
        """Whether these places, downstream of the cause, are known to hold none of its bad data."""
        return self._covers_every_failure and not includes(places, self.history.places[self._never_clean]).any()

    def waits_for(self) -> dict[int, set[int]]:
        """For each dataset that has had bad data, those of its present inputs that had it."""
        inputs: dict[int, set[int]] = {}
        for place in self._clean_since:
            if (node := int(self._owner[place])) != self._cause or node in self.exposed:
                parents = [edge.upstream for edge in self._edges_into(place) if edge.valid_to == NEVER]
                inputs.setdefault(node, set()).update(
                    self._owner[[p for p in parents if p in self._clean_since]].tolist()
                )
        return inputs

    @cached_property
    def _never_clean(self) -> Nodes:
        return distinct(numbers(place for place, time in self._clean_since.items() if time == NEVER))

    @cached_property
    def _bad(self) -> Nodes:
        owners = self._owner[self._never_clean]
        # A check of what the cause is built from can pass again before the cause is rebuilt.
        is_mended = all(window.mended_at for window in self._windows)
        return self._never_clean.compress(((owners != self._cause) | is_mended) & self._mesh.listed[owners])

    @cached_property
    def _covers_every_failure(self) -> bool:
        """Late data is not followed: a table that has not been built since is late too."""
        followed = {window.last.identity for window in self._windows if not window.is_late_data}
        return bool(followed) and {one.identity for one in self._mesh.qualities[self._cause].failures} <= followed

    def _follow(self, windows: Sequence[FailureWindow], rows_stay: bool, data_source: str | None) -> _Bad:
        """A place is looked at again whenever the periods of a parent grow, which they cannot do for ever."""
        bad: _Bad = defaultdict(list)
        for window in windows:
            for place in self.history.number(self._starts[window.last]).tolist():
                bad[place] += window.periods(_as_seen_from(data_source, self._builds[self._cause]))
        owner, waiting, queued = self._owner, list[tuple[int, int]](), set[int]()

        def offer_children(place: int) -> None:
            children = self.history.graph.children(place)
            for child in set(children[(self._hops[children] > 0) & (owner[children] != self._cause)].tolist()) - queued:
                queued.add(child)
                heapq.heappush(waiting, (self._hops[child], child))

        for place in bad:
            offer_children(place)
        while waiting:
            if int(owner[waiting[0][1]]) not in self._builds:
                self._builds |= self._builds_of(set(owner[list(queued)].tolist()) - self._builds.keys())
            _, place = heapq.heappop(waiting)
            queued.remove(place)
            builds, edges = self._builds[int(owner[place])], self._edges_into(place)
            read = joined(one.within(*edge.validity(builds)) for edge in edges for one in bad.get(edge.upstream, ()))
            if self._once_read_itself(place):  # even a run with no known start read its rows before it replaced them
                builds = [one._replace(started_at=min(one.started_at, one.finished_at - INSTANT)) for one in builds]
            periods = built_from(read, _as_seen_from(data_source, builds), rows_stay)
            if periods != bad.get(place, []):
                bad[place] = periods
                offer_children(place)
        return bad

    def _once_read_itself(self, place: int) -> bool:
        """Whether a place is on a cycle only through edges that have ended."""
        history = self.history
        return history.has_ended_edges and history.graph.on_cycle[place] and not history.present.on_cycle[place]

    def _edges_into(self, place: int) -> Iterator[Edge]:
        skipped = self._further_round(int(self._owner[place]))
        edges = self.history.edges_into(place, self._changes_since)
        return (edge for edge in edges if self._owner[edge.upstream] not in skipped)

    def _further_round(self, node: int) -> set[int]:
        """A dataset's inputs that are on a cycle with it, and no nearer to the cause."""
        graph = self._mesh.graph
        if self._round_cycles or node >= graph.size or not graph.on_cycle[node]:
            return set()
        parents, hops = graph.parents(node), self._dataset_hops
        on_its_cycle = parents[graph.components[parents] == graph.components[node]].tolist()
        return {one for one in on_its_cycle if hops.get(one, UNREACHED) >= hops.get(node, UNREACHED)}

    @cached_property
    def _dataset_hops(self) -> dict[int, int]:
        present, ever = map(self.history.by_dataset, (self._present_hops, self._hops))
        hops = np.where(present == UNREACHED, ever, present)
        return dict(zip(self.history.datasets.tolist(), hops.tolist(), strict=True))


def _was_due(builds: Sequence[Build], late: FailureWindow) -> bool:
    """Whether a dataset would usually have been built from the data that is late, by the time that this was found."""
    if not (is_table(builds) and late.passed):
        return True
    gap, waited = usual_gap(builds), late.failed_at - late.passed.time
    return gap <= waited * JITTER or builds[-1].finished_at + gap <= late.failed_at


def _as_seen_from(data_source: str | None, builds: Sequence[Build]) -> Sequence[Build]:
    """A build on another dbt target may have been of another table, so it cleans nothing on this one."""
    if data_source is None or all(build.data_source != data_source for build in builds):
        return builds
    return [
        one._replace(kind="increment") if one.kind == "copy" and one.data_source not in (None, data_source) else one
        for one in builds
    ]
