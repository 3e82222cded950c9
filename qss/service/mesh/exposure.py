"""Read from the store what is needed to follow bad data through builds."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

import numpy as np
from sqlalchemy import Connection

from qss.checks.quality import judged
from qss.checks.windows import Spell, spells_in
from qss.lineage.builds import EVER, is_table
from qss.lineage.graph import distinct
from qss.model.arrays import Nodes
from qss.model.decisions import Decision
from qss.model.records import Assumption, Build, Retirement
from qss.scoring.exposure import Assumed, Trace
from qss.scoring.mesh import Mesh
from qss.scoring.propagation import Exposed
from qss.store.mesh import builds, decisions, first_passes, results


@dataclass(frozen=True)
class Aftermath:
    """What blocking failures have left behind. A snapshot keeps it, and works out again only what has changed."""

    builds_revision: int | None = None
    spells: dict[int, list[Spell]] = field(default_factory=dict)
    exposed: dict[int, Exposed] = field(default_factory=dict)
    assumed: dict[int, Assumed] = field(default_factory=dict)

    def updated(self, db: Connection, mesh: Mesh, changed: Collection[int]) -> "Aftermath":
        if (revision := builds.newest_revision(db)) is None:
            return Aftermath()
        tracer, new = Tracer(db, mesh), Aftermath(revision)
        mended = {mesh.catalog.node_of[name] for name in results.names_with_past_failures(db)}
        for node in sorted({*mended, *mesh.blocking_above_rewiring()}):
            known = node in self.spells and node not in changed
            new.spells[node] = self.spells[node] if known else [one for one in tracer.spells(node) if one.last.blocks]
            if known and revision == self.builds_revision:
                left, assumed = self.exposed.get(node), self.assumed.get(node)
            else:
                left, assumed = tracer.left_behind(node, new.spells[node])
            if left:
                new.exposed[node] = left
            if assumed:
                new.assumed[node] = assumed
        return new


@dataclass
class Tracer:
    db: Connection
    mesh: Mesh
    doubting: bool = False
    """Take builds of an unknown kind for increments."""

    def trace(self, cause: int, spells: Sequence[Spell] | None = None, towards: int | None = None) -> Trace:
        # Closing with nothing mended waives what changed jobs have left behind.
        closed = (one.time for one in self._decided(cause) if one.kind == "close" and not one.covers)
        spells = self.spells(cause) if spells is None else spells
        return Trace(self.mesh, cause, spells, self.builds_of, towards, max(closed, default=EVER))

    def left_behind(self, cause: int, spells: Sequence[Spell]) -> tuple[Exposed | None, Assumed]:
        """What holds a failure's bad data though the failure no longer reaches it; and what is only assumed not to."""
        left, assumed = [], Assumed()
        if mended := [one for one in spells if one.mended_at]:
            trace = self.trace(cause, mended)
            left.append((mended, trace.bad_places))
            doubts = ((code, np.setdiff1d(bad, trace.bad_places)) for code, bad in self._doubts(cause, mended, trace))
            assumed = {code: places for code, places in doubts if len(places)}
        rewired_at = self.mesh.structure.last_rewired[cause]
        running = [one for one in spells if not one.mended_at and max(one.passed_at.timestamp(), 0) < rewired_at]
        if running:
            left.append((running, self.trace(cause, running).cut_off_places))
        checks = tuple(one.last for some, places in left if len(places) for one in some)
        return Exposed(distinct(np.concatenate([places for _, places in left])), checks) if checks else None, assumed

    def spells(self, node: int) -> list[Spell]:
        """Less those that a steward has accepted, closed or retired."""
        mesh, names = self.mesh, self.mesh.catalog[node].names
        if mesh.structure.opted_out[node]:
            return []
        decided, passes = self._decided(node), [*first_passes.of(self.db, names).values()]
        retirements: list[Retirement] = [
            one for some in results.retirements_by_name(self.db, names).values() for one in some
        ]
        history = [
            (one, judged(mesh.catalog, node, one, _covering(decided, one.time), passes, mesh.policy, one.time))
            for one in results.since_unsettled_failure(self.db, names)
            if not any(retirement.covers(one) for retirement in retirements)
        ]
        closed = {
            (one.check, one.result) for decision in decided if decision.kind == "close" for one in decision.covers
        }
        found = spells_in(history, mesh.standings[node].failures)
        return [spell for spell in found if (spell.last.identity, spell.last.result) not in closed]

    def builds_of(self, nodes: Collection[int]) -> dict[int, list[Build]]:
        names = {node: self.mesh.structure.former.names(node) for node in nodes}
        by_name = builds.of(self.db, [name for some in names.values() for name in some])
        return {
            # A rename builds a table only if the former name is now another one's, as in load, swap, load.
            node: self._in_order(
                node, [b for name in some for b in by_name.get(name, ()) if b.renamed_from not in some]
            )
            for node, some in names.items()
        }

    def tables_among(self, nodes: Collection[int]) -> set[int]:
        return {node for node, some in self.builds_of(nodes).items() if is_table(some)}

    def _doubts(self, cause: int, spells: list[Spell], trace: Trace) -> Iterator[tuple[Assumption, Nodes]]:
        """What would be bad without each assumption that the trace has made."""
        if trace.has_unknown_builds:
            yield "assumed_rebuilt", replace(self, doubting=True).trace(cause, spells).bad_places
        unvouched = [spell._replace(vouched_share=0) for spell in spells]
        of_cause = self.builds_of([cause])[cause]
        if any(one.periods(of_cause) != other.periods(of_cause) for one, other in zip(spells, unvouched, strict=True)):
            yield "assumed_sound", self.trace(cause, unvouched).bad_places

    def _in_order(self, node: int, some: list[Build]) -> list[Build]:
        unproven = {build.kind for build in some} & {"unknown", "overwrite"}
        if unproven and not self._is_incremental(node):
            unproven &= {"unknown"} if self.doubting else set()
        some = [build._replace(kind="increment") if build.kind in unproven else build for build in some]
        return sorted(some, key=lambda build: (build.finished_at, build.kind))

    def _is_incremental(self, node: int) -> bool:
        mesh = self.mesh
        return mesh.structure.former.is_known(node) and any(
            map(mesh.catalog[node].matches, mesh.rules(node).incremental)
        )

    def _decided(self, node: int) -> list[Decision]:
        return [one for one in self._decisions if node in self.mesh.catalog.fits(one.dataset)]

    @cached_property
    def _decisions(self) -> list[Decision]:
        return [one for one in decisions.every(self.db, "override", "close") if not one.revoked_at]


def _covering(decided: list[Decision], time: datetime) -> list[Decision]:
    """An override with an expiry excuses its check from when it was given, and the results that it was given for."""
    overrides = (one for one in decided if one.kind == "override")
    return [one if one.time <= time else replace(one, expires_at=None) for one in overrides]
