"""Read from the store what is needed to follow bad data through builds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
from sqlalchemy import Connection

from qss.model.decisions import Decision
from qss.model.records import Build, Retirement
from qss.model.runs import LONG_AGO
from qss.scoring.exposure import Trace
from qss.scoring.graph import distinct
from qss.scoring.mesh import Mesh
from qss.scoring.periods import EVER, is_table
from qss.scoring.quality import judged
from qss.scoring.spells import Spell, spells_in
from qss.scoring.spread import Exposed
from qss.store import builds, decisions, results


@dataclass(frozen=True)
class Aftermath:
    """What gating failures have left behind. A snapshot keeps it, and works out again only what has changed."""

    builds_revision: int | None = None
    spells: dict[int, list[Spell]] = field(default_factory=dict)
    exposed: dict[int, Exposed] = field(default_factory=dict)

    def updated(self, db: Connection, mesh: Mesh, changed: Collection[int]) -> "Aftermath":
        if (revision := builds.newest_revision(db)) is None:
            return Aftermath()
        tracer, spells, exposed = Tracer(db, mesh), {}, dict[int, Exposed]()
        mended = {mesh.catalog.node_of[name] for name in results.names_with_past_failures(db)}
        for node in sorted({*mended, *mesh.blocking_above_rewiring()}):
            known = node in self.spells and node not in changed
            spells[node] = self.spells[node] if known else [one for one in tracer.spells(node) if one.last.check.gating]
            unchanged = known and revision == self.builds_revision
            left = self.exposed.get(node) if unchanged else tracer.left_behind(node, spells[node])
            if left:
                exposed[node] = left
        return Aftermath(revision, spells, exposed)


@dataclass
class Tracer:
    db: Connection
    mesh: Mesh

    def trace(self, cause: int, spells: Sequence[Spell] | None = None, towards: int | None = None) -> Trace:
        # Closing with nothing mended waives what changed jobs have left behind.
        closed = (one.time for one in self._decided(cause) if one.kind == "close" and not one.covers)
        spells = self.spells(cause) if spells is None else spells
        return Trace(self.mesh, cause, spells, self.builds_of, towards, max(closed, default=EVER))

    def left_behind(self, cause: int, spells: Sequence[Spell]) -> Exposed | None:
        """What a failure still reaches is blocked without this."""
        mended = [one for one in spells if one.mended_at]
        left = [(mended, self.trace(cause, mended).bad_places)] if mended else []
        # LONG_AGO if it never was, so EVER will not do below.
        rewired_at = datetime.fromtimestamp(self.mesh.structure.last_rewired[cause], UTC)
        running = [one for one in spells if not one.mended_at and (one.passed_at or LONG_AGO) < rewired_at]
        if running:
            left.append((running, self.trace(cause, running).cut_off_places))
        checks = tuple(one.last for some, places in left if len(places) for one in some)
        return Exposed(distinct(np.concatenate([places for _, places in left])), checks) if checks else None

    def spells(self, node: int) -> list[Spell]:
        """Less those that a steward has accepted, closed or retired."""
        mesh, names = self.mesh, self.mesh.catalog[node].names
        if mesh.structure.opted_out[node]:
            return []
        decided = self._decided(node)
        retirements: list[Retirement] = [
            one for some in results.retirements_by_name(self.db, names).values() for one in some
        ]
        history = [
            (result, judged(mesh.catalog, node, result, _covering(decided, result.time), mesh.policy, result.time))
            for result in results.since_unsettled_failure(self.db, names)
            if not any(retirement.covers(result) for retirement in retirements)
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
            node: sorted(
                (one for name in some for one in by_name.get(name, ()) if one.renamed_from not in some),
                key=lambda one: (one.finished_at, one.kind),
            )
            for node, some in names.items()
        }

    def tables_among(self, nodes: Collection[int]) -> set[int]:
        return {node for node, some in self.builds_of(nodes).items() if is_table(some)}

    def _decided(self, node: int) -> list[Decision]:
        return [one for one in self._decisions if node in self.mesh.catalog.fits(one.dataset)]

    @cached_property
    def _decisions(self) -> list[Decision]:
        return [one for one in decisions.every(self.db, "override", "close") if not one.revoked_at]


def _covering(decided: list[Decision], time: datetime) -> list[Decision]:
    """An override with an expiry excuses its check from when it was given, and the results that it was given for."""
    overrides = (one for one in decided if one.kind == "override")
    return [one if one.time <= time else replace(one, expires_at=None) for one in overrides]
