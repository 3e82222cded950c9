"""Read from the store what is needed to follow bad data through builds."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from sqlalchemy import Connection

from qss.model.decisions import Decision
from qss.model.records import Build, Retirement
from qss.scoring.exposure import Spell, Trace, spells_in
from qss.scoring.mesh import Mesh
from qss.scoring.quality import judged
from qss.scoring.spread import Exposed
from qss.store import builds, decisions, results


@dataclass(frozen=True)
class Aftermath:
    """What mended gating failures have left behind. A snapshot keeps it, and works out again only what has changed."""

    builds_revision: int | None = None
    spells: dict[int, list[Spell]] = field(default_factory=dict)
    exposed: dict[int, Exposed] = field(default_factory=dict)

    def updated(self, db: Connection, mesh: Mesh, changed: Collection[int]) -> "Aftermath":
        if (revision := builds.newest_revision(db)) is None:
            return Aftermath()
        tracer, spells, exposed = Tracer(db, mesh), {}, dict[int, Exposed]()
        for node in sorted({mesh.catalog.node_of[name] for name in results.names_with_past_failures(db)}):
            known = node in self.spells and node not in changed
            found = self.spells[node] if known else tracer.spells(node)
            spells[node] = [spell for spell in found if spell.mended_at and spell.last.check.gating]
            if known and revision == self.builds_revision:
                exposed |= {node: self.exposed[node]} if node in self.exposed else {}
            elif spells[node] and len(places := tracer.trace(node, spells[node]).bad_places):
                exposed[node] = Exposed(places, tuple(spell.last for spell in spells[node]))
        return Aftermath(revision, spells, exposed)


@dataclass
class Tracer:
    db: Connection
    mesh: Mesh

    def trace(self, cause: int, spells: Sequence[Spell] | None = None, towards: int | None = None) -> Trace:
        return Trace(self.mesh, cause, self.spells(cause) if spells is None else spells, self.builds_of, towards)

    def spells(self, node: int) -> list[Spell]:
        """Less those that a steward has accepted, closed or retired."""
        mesh, names = self.mesh, self.mesh.catalog[node].names
        if mesh.structure.opted_out[node]:
            return []
        decided = [one for one in self._decisions if node in mesh.catalog.fits(one.dataset)]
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
        catalog = self.mesh.catalog
        by_name = builds.of(self.db, [name for node in nodes for name in catalog[node].names])
        return {node: _in_order(one for name in catalog[node].names for one in by_name.get(name, ())) for node in nodes}

    @cached_property
    def _decisions(self) -> list[Decision]:
        return [one for one in decisions.every(self.db, "override", "close") if not one.revoked_at]


def _in_order(some: Iterable[Build]) -> list[Build]:
    """None for what is now a view or a stream."""
    ordered = sorted(some, key=lambda one: (one.finished_at, one.kind))
    return [] if ordered and ordered[-1].kind == "live" else ordered


def _covering(decided: list[Decision], time: datetime) -> list[Decision]:
    """An override with an expiry excuses its check from when it was given, and the results that it was given for."""
    overrides = (one for one in decided if one.kind == "override")
    return [one if one.time <= time else replace(one, expires_at=None) for one in overrides]
