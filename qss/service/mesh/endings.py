"""Finds when failures and holds ended, by the evidence and not by the scoring run that comes upon it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from sqlalchemy import Connection

from qss.checks.judging import BUILD_SUITE, MONITOR_SUITE
from qss.documents.answers import HoldView
from qss.incidents.evidence import Ending, identity
from qss.model.arrays import numbers
from qss.model.decisions import Incident
from qss.service.mesh.bad_records import setting_aside
from qss.service.mesh.snapshots import Snapshot
from qss.service.mesh.tracer import Tracer
from qss.store.mesh import builds, decisions, results


@dataclass(frozen=True)
class StoredEndings:
    """The `Endings` that the store shows. What it cannot explain, such as a change of policy, ended now."""

    db: Connection
    snapshot: Snapshot

    def of_checks(self, node: int, incident: Incident) -> Ending:
        now = self.snapshot.now
        with setting_aside(None):  # the mesh has reported it
            if found := [*self._each(node, incident), *self._overrides(node)]:
                return Ending(*(min(now, max(times)) for times in zip(*found, strict=True)))
        return Ending(now, now)

    def of_exposure(self, node: int, incident: Incident) -> datetime | None:
        with setting_aside(None):
            if self.snapshot.knows_builds:
                closes = (one for one in decisions.waivers(self.db) if one.kind == "close")
                times = [one.time for one in closes if one.incident == incident.id]
                times += self._tracer.trace(node).rebuilt.values()
                return max(times, default=None)
        return None

    def of_holds(self, holds: Sequence[HoldView], since: datetime | None) -> list[datetime]:
        """When each hold that is over ended: with the last repair above it since this time, or else now. Every repair
        counts, since a hold's record may not name all its causes."""
        mesh, now = self.snapshot.mesh, self.snapshot.now
        held = [{node for name in hold.datasets for node in mesh.catalog.fits(name)} for hold in holds]
        above = mesh.graph.search_upstream(numbers(set().union(*held))).reached()
        repaired = {node: time for node in self._tracer.possible_causes(above) if (time := self._repaired_at(node))}
        passing = {node for node in repaired if not mesh.failures.failing[node]}
        last_repair: dict[int, datetime] = {}
        for node in sorted((one for one in repaired if not since or repaired[one] > since), key=repaired.__getitem__):
            last_repair |= dict.fromkeys(mesh.graph.search_downstream([node]).reached().tolist(), repaired[node])

        def end_of(hold: HoldView, nodes: set[int]) -> datetime:
            causes = (mesh.catalog.fits(one.cause) if one.cause else set() for one in hold.reasons)
            is_explained = all(some and some <= passing for some in causes)
            end = max((last_repair.get(node, now) for node in nodes), default=now)
            return end if is_explained and hold.placed_at < end < now else now

        return list(map(end_of, holds, held))

    @cached_property
    def _tracer(self) -> Tracer:
        return self.snapshot.tracer(self.db)

    def _repaired_at(self, node: int) -> datetime | None:
        """When the last pass that ended a failure of this dataset came, or the last rebuild that followed."""
        with setting_aside(None):
            mended = [one for one in self._tracer.windows(node) if one.mended_at]
            if passes := [one.mended_at for one in mended if one.mended_at]:
                rebuilds = self._tracer.trace(node, mended).rebuilt.values() if self.snapshot.knows_builds else ()
                return max([self._at(max(passes), self.snapshot.mesh.catalog[node].names).known_at, *rebuilds])
        return None

    def _each(self, node: int, incident: Incident) -> Iterator[Ending]:
        """The end of each failure that the last run saw, but for the overridden ones."""
        snapshot, names = self.snapshot, self.snapshot.mesh.catalog[node].names
        assessment, windows = snapshot.assess(self.db, node), self._tracer.undecided_windows(node)
        mended = {identity(one.last): one.mended_at for one in sorted(windows, key=lambda one: one.failed_at)}
        current = {identity(one): one for one in assessment.checks}
        retirements = snapshot.history.retirements.get(node, ())
        failing = [name for name, passing_since in incident.checks.items() if passing_since is None]
        # An incident that was mended before any run saw it has no checks of its own.
        for name in failing if incident.checks else filter(mended.get, mended):
            suite = name.partition(": ")[0]
            if name in current and current[name].overridden:
                continue
            if mended_at := mended.get(name):
                ends = [self._at(mended_at, names)]
            elif name in current:
                ends = [self._at(current[name].time, names)]
            elif suite == BUILD_SUITE:
                good = (one for some in builds.of(self.db, names).values() for one in some)
                ends = [Ending(one.finished_at, snapshot.now) for one in good]
            elif suite == MONITOR_SUITE:
                ends = sorted(Ending(one.time, one.received_at) for one in assessment.monitors)[-1:]
            else:
                ends = [Ending(one.time, one.time) for one in retirements]
            since_it_failed = (one for one in ends if one.time > incident.failed_at)
            yield min(since_it_failed, default=Ending(snapshot.now, snapshot.now))

    def _overrides(self, node: int) -> Iterator[Ending]:
        for failure in self.snapshot.mesh.qualities[node].overridden:
            overrides = self.snapshot.history.overrides.get(node, ())
            for time in sorted(one.time for one in overrides if one.excuses(failure.identity, failure.result))[:1]:
                yield Ending(time, time)

    def _at(self, time: datetime, names: list[str]) -> Ending:
        """The ending by a check that ran at this time. It was known when its result came."""
        return Ending(time, results.next_received(self.db, names, time) or self.snapshot.now)
