"""Follows a dataset's failures through the results and builds in the store."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from qss.checks.judging import CurrentCheck
from qss.checks.quality import anomaly_windows, judged
from qss.checks.windows import FailureWindow, windows_in
from qss.gate.context import Assumed
from qss.lineage.builds import EVER, NEVER, is_table
from qss.lineage.columns import owners
from qss.model.arrays import Nodes, distinct, key_of, numbers
from qss.model.decisions import Decision
from qss.model.records import Assumption, Build, Result, Retirement
from qss.scoring.exposure import Trace
from qss.scoring.failures import Exposed
from qss.scoring.mesh import Mesh
from qss.service.mesh.bad_records import setting_aside
from qss.store.mesh import builds, decisions, first_passes, results, unsettled
from qss.store.monitors import ended_anomalies


class LeftBehind(NamedTuple):
    """What one dataset's blocking failures have left in other tables."""

    windows: list[FailureWindow]
    """Of all its failures, blocking or not."""
    exposed: Exposed | None
    assumed: Assumed
    tables: set[int] | None
    """Those that hold its bad data, if all its failures blocked and are mended."""
    names: Nodes
    """The keys of the names that it was worked out from. A new build of any other changes nothing."""

    @property
    def is_set_aside(self) -> bool:
        return "assumed_unexposed" in self.assumed

    @property
    def datasets(self) -> Nodes:
        return owners(np.concatenate([self.exposed.places if self.exposed else numbers(), *self.assumed.values()]))


@dataclass
class Tracer:
    """Reads the windows and the builds that a `Trace` needs."""

    db: Connection
    mesh: Mesh
    supposed: Sequence[Result] = ()
    """Results that count as if they were stored."""
    doubting: bool = False
    """Take builds of an unknown kind for increments."""
    _names_read: set[str] = field(default_factory=set)

    def possible_causes(self, among: Nodes | None = None) -> set[int]:
        """The datasets that may have left something behind: a failure has ended, or a job below it has changed."""
        catalog = self.mesh.catalog
        names = None if among is None else [name for node in among.tolist() for name in catalog[node].names]
        failed = unsettled.names_with_failures(self.db, names=names)
        causes = {catalog.node(name) for name, is_retested in failed.items() if is_retested}
        # The pass that ended it may have come under another name.
        others = [name for one in failed for name in catalog[catalog.node(one)].names if name != one]
        causes |= {catalog.node(name) for name in results.known_names(self.db, others)}
        return causes | self.above_ended_edges(np.arange(len(catalog)) if among is None else among)

    def above_ended_edges(self, nodes: Nodes) -> set[int]:
        """Those that block, and below which a job has stopped reading something."""
        if not self.mesh.structure.ended_edges.inputs:
            return set()
        return {node for node in nodes[self.mesh.failures.blocking[nodes]].tolist() if self._lost_a_reader(node, EVER)}

    def trace(
        self, cause: int, windows: Sequence[FailureWindow] | None = None, towards: int | None = None, **how: bool
    ) -> Trace:
        # Closing with nothing mended waives what changed jobs have left behind.
        closed = (one.time for one in self._decisions[cause] if one.kind == "close" and not one.covers)
        windows = self.windows(cause) if windows is None else windows
        trace = Trace(self.mesh, cause, windows, self.builds_of, max(closed, default=EVER), towards, **how)
        # What lies past an ended edge is not below the cause, so only its names can lead back to it.
        for node in trace.history.datasets.tolist() if trace.history.has_ended_edges else ():
            self._names_read.update(self.mesh.structure.ended_edges.names(node))
        return trace

    def left_behind(self, cause: int, known: list[FailureWindow] | None = None) -> LeftBehind:
        """What holds a failure's bad data though the failure no longer reaches it; and what is only assumed not to."""
        self._names_read.clear()
        with setting_aside(f"the past failures of {self.mesh.catalog[cause].id}"):
            return self._left_behind(cause, known or self._windows(cause))
        # Any table below it may hold bad rows. If it is known which failures are meant, `qss close` can end the hold.
        below, structure = self.mesh.graph.search_downstream([cause]).reached(), self.mesh.structure
        places = distinct(np.concatenate([structure.columns.within(node) for node in below.tolist()]))
        mended = [one.last for one in self.windows(cause) if one.mended_at and one.last.blocks]
        exposed = Exposed(tuple(structure.failure(cause, one) for one in mended), places[owners(places) != cause])
        tables = set(below.tolist()) - {cause} if mended else set()
        names = numbers(key_of(name) for node in below.tolist() for name in self.mesh.catalog[node].names)
        return LeftBehind([], exposed if mended else None, {"assumed_unexposed": places}, tables, names)

    def windows(self, node: int) -> list[FailureWindow]:
        """The windows of a dataset's failures, less what a steward has accepted, closed or retired."""
        with setting_aside(None):  # `left_behind` reports it
            return self._windows(node)
        return []

    def undecided_windows(self, node: int) -> list[FailureWindow]:
        """The windows of a dataset's failed checks, whatever stewards have said of them."""
        with setting_aside(None):
            quality = self.mesh.qualities[node]
            return self._in_results(node, self._retirements(node), [*quality.failures, *quality.overridden])
        return []

    def builds_of(self, nodes: Collection[int]) -> dict[int, list[Build]]:
        names = {node: self.mesh.structure.ended_edges.names(node) for node in nodes}
        self._names_read.update(every := [name for some in names.values() for name in some])
        by_name = builds.of(self.db, every)
        own = {node: [build for name in some for build in by_name.get(name, ())] for node, some in names.items()}
        # A rename builds a table only if the former name is now another one's, as in load, swap, load.
        return {
            n: self._in_order(n, [one for one in some if one.renamed_from not in names[n]]) for n, some in own.items()
        }

    def tables_among(self, nodes: Collection[int]) -> set[int]:
        return {node for node, some in self.builds_of(nodes).items() if is_table(some)}

    def _left_behind(self, cause: int, every: list[FailureWindow]) -> LeftBehind:
        windows = [one for one in every if one.last.blocks]
        mended, by_check = [one for one in windows if one.mended_at], defaultdict(list)
        trace = self.trace(cause, mended) if mended else None
        places = self._left_by(cause, windows, trace)
        doubts = self._doubts(cause, mended, trace) if trace else ()
        assumed = {code: more for code, one in doubts if len(more := np.setdiff1d(one.bad_places, places))}
        for one in windows if len(places) else ():
            by_check[one.last.identity, one.last.partition].append(one)
        # A release names checks, and must not wait on an old failure that has left nothing.
        to_blame = [some for some in by_check.values() if len(by_check) > 1 and len(self._left_by(cause, some))]
        failures = tuple(self.mesh.structure.failure(cause, some[-1].last) for some in to_blame or by_check.values())
        tables = trace.exposed if trace and len(mended) == len(every) else None
        names = numbers(map(key_of, self._names_read))
        return LeftBehind(every, Exposed(failures, places) if failures else None, assumed, tables, names)

    def _windows(self, node: int) -> list[FailureWindow]:
        mesh = self.mesh
        if mesh.structure.opted_out[node]:
            return []
        found = self._in_results(node, retirements := self._retirements(node), mesh.qualities[node].failures)
        if mesh.policy.has_gating_rules and (ended := ended_anomalies.of(self.db, mesh.catalog[node].names)):
            found += anomaly_windows(mesh.catalog, node, ended, retirements, mesh.policy)
        decided = (window.after(self._decisions[node]) for window in found)
        return [window for window in decided if window.accepted_until < (window.mended_at or NEVER)]

    def _in_results(
        self, node: int, retirements: list[Retirement], failing: Sequence[CurrentCheck]
    ) -> list[FailureWindow]:
        mesh, entry = self.mesh, self.mesh.catalog[node]
        passes, found = [*first_passes.of(self.db, entry.names).values()], []
        for names in entry.names_by_table():
            stored = unsettled.results_since_failure(self.db, names, trusting_shadows=not retirements)
            history = [
                (one, judged(mesh.catalog, node, one, (), passes, mesh.policy, one.time))
                for one in (*stored, *(one for one in self.supposed if one.dataset in names))
                if not any(retirement.covers(one) for retirement in retirements)
            ]
            found += windows_in(history, failing)
        return found

    def _retirements(self, node: int) -> list[Retirement]:
        by_name = results.retirements_by_name(self.db, self.mesh.catalog[node].names)
        return [one for some in by_name.values() for one in some]

    def _left_by(self, cause: int, windows: list[FailureWindow], of_mended: Trace | None = None) -> Nodes:
        mended, running = [one for one in windows if one.mended_at], [one for one in windows if not one.mended_at]
        places = (of_mended or self.trace(cause, mended)).bad_places if mended else np.array([], dtype=np.intp)
        if running and self._lost_a_reader(cause, min(one.passed_at for one in running)):
            return np.union1d(places, self.trace(cause, running).cut_off_places)
        return places

    def _lost_a_reader(self, cause: int, since: datetime) -> bool:
        ended, below = self.mesh.structure.ended_edges, self.mesh.graph.search_downstream
        return bool(ended.inputs) and ended.has_lost_a_reader(below([cause]).reached(), since)

    def _doubts(self, cause: int, windows: list[FailureWindow], trace: Trace) -> Iterator[tuple[Assumption, Trace]]:
        """The trace without each assumption that it has made."""
        if trace.has_unknown_builds:
            yield "assumed_rebuilt", replace(self, doubting=True).trace(cause, windows)
        unvouched, own = [one._replace(vouched_share=0) for one in windows], self.builds_of([cause])[cause]
        if any(one.periods(own) != other.periods(own) for one, other in zip(windows, unvouched, strict=True)):
            yield "assumed_sound", self.trace(cause, unvouched)
        if trace.has_gone_round_a_cycle:
            yield "assumed_cycle", self.trace(cause, windows, round_cycles=True)

    def _in_order(self, node: int, some: list[Build]) -> list[Build]:
        unproven = {build.kind for build in some} & {"unknown", "overwrite"}
        if unproven and not self._is_incremental(node):
            unproven &= {"unknown"} if self.doubting else set()
        some = [build._replace(kind="increment") if build.kind in unproven else build for build in some]
        return sorted(some, key=lambda build: (build.finished_at, build.kind))

    def _is_incremental(self, node: int) -> bool:
        catalog = self.mesh.catalog
        return node < len(catalog) and any(map(catalog[node].matches, self.mesh.rules(node).incremental))

    @cached_property
    def _decisions(self) -> dict[int, list[Decision]]:
        by_node = defaultdict(list)
        for one in decisions.waivers(self.db):
            for node in set().union(*map(self.mesh.catalog.fits, one.datasets)):
                by_node[node].append(one)
        return by_node


class GroupTracer(Tracer):
    """A tracer for an incident and its echoes. They reach the same tables, so it keeps the builds that it has read."""

    def builds_of(self, nodes: Collection[int]) -> dict[int, list[Build]]:
        if unread := [node for node in nodes if node not in self._read]:
            self._read.update(super().builds_of(unread))
        return {node: self._read[node] for node in nodes}

    @cached_property
    def _read(self) -> dict[int, list[Build]]:
        return {}
