"""Build the mesh from the store, or bring an earlier one up to date by reading only what has changed."""

import uuid
from collections.abc import Set
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from qss.checks.quality import Assessment
from qss.model.arrays import Nodes, numbers, overwritten
from qss.model.decisions import Decision
from qss.model.records import Result
from qss.model.sources.entities import Unreadable
from qss.policy.rules import CheckRule, Policy
from qss.scoring.mesh import Mesh
from qss.service.mesh.assessing import (
    History,
    all_qualities,
    assessments,
    judged_by_builds,
    overrides_by_node,
    reassessed,
)
from qss.service.mesh.contamination import Contamination
from qss.service.mesh.structures import Reshaped, read_structure, reshape
from qss.service.mesh.tracer import Tracer
from qss.store.database import Revisions, revisions
from qss.store.mesh import builds, changes, decisions, policies, results
from qss.store.monitors import profiles
from qss.store.outcomes import suspicions
from qss.store.sources import atlas, unread

_FEW_CHANGES = 2_000
_FEW_BYTES = 2**20
_MOST_GROWTH = 3
_CLOCKS_DIFFER_BY = timedelta(seconds=5)


class Notes(NamedTuple):
    """What bears on answers, but on no score."""

    pulled_at: datetime | None
    unreadable: list[Unreadable]
    releases: list[Decision]


@dataclass(frozen=True)
class Snapshot:
    mesh: Mesh
    history: History
    notes: Notes
    now: datetime
    revisions: Revisions
    contamination: Contamination
    line: str
    """The same in the snapshots of one process that follow from one another, and so agree on their nodes."""
    work: int
    """The datasets that have been read along its line."""
    changed_at: Nodes
    """By dataset: the `work` when anything of it last changed."""
    bytes_when_built: int
    supposed: tuple[Result, ...] = ()
    """Results that count here, and are not stored."""

    @property
    def knows_builds(self) -> bool:
        return self.contamination.knows_builds

    def assess(self, db: Connection, node: int) -> Assessment:
        return next(assessments(db, self.mesh.structure, self.history, [node], self.now))

    def tracer(self, db: Connection) -> Tracer:
        return Tracer(db, self.mesh, self.supposed)

    def supposing(self, db: Connection, result: Result) -> "Snapshot":
        """The snapshot that would follow if this result were stored."""
        node = self.mesh.catalog.node(result.dataset)
        (found,) = assessments(db, self.mesh.structure, self.history, [node], self.now, [result])
        tracer = Tracer(db, self.mesh.with_qualities({node: found.quality}), [result])
        contamination, mesh = self.contamination.updated(tracer, {node})
        return replace(self, mesh=mesh, contamination=contamination, supposed=(result,))

    def is_used(self, db: Connection, rule: CheckRule, nodes: list[int]) -> bool:
        found = assessments(db, self.mesh.structure, self.history, nodes, self.now)
        return any(rule in one.rules_used for one in found)

    @property
    def growth(self) -> float:
        """Its structure's size against that of its last whole build. What a delta replaces is not freed before that."""
        return (self.mesh.structure.appended_bytes + _FEW_BYTES) / (self.bytes_when_built + _FEW_BYTES)

    def up_to_date(self, db: Connection, now: datetime) -> "Snapshot | None":
        """The snapshot of the store as it is. None if it does not follow from this one, or a new one is better."""
        if now < self.now - _CLOCKS_DIFFER_BY or self.growth > _MOST_GROWTH:
            return None
        now, earlier, current = max(now, self.now), self.revisions, revisions(db)
        if current.structure_key != earlier.structure_key and policies.current(db).digest != self.mesh.policy.digest:
            return None
        if (names := changes.names_between(db, earlier, current)) is None or self._are_many(names):
            return None
        notes = self.notes if current == earlier else _notes(db, now)
        is_same = current.revision == earlier.revision and now.timestamp() < self.mesh.qualities.review_at
        return replace(self if is_same else self._changed(db, names, now), notes=notes, now=now, revisions=current)

    def _changed(self, db: Connection, names: set[str], now: datetime) -> "Snapshot":
        mesh, history, since = self.mesh, self.history, self.revisions.revision
        shape = Reshaped(mesh.structure, history.retirements)
        if names:
            shape = reshape(db, mesh.structure, history.retirements, names, since)
            history = History(shape.retirements, overrides_by_node(db, shape.structure.catalog, now))
        structure, before, after = shape.structure, self.history.overrides, history.overrides

        built = builds.names_built_since(db, since)
        outdated = {*shape.reread, *mesh.qualities.due(now), *judged_by_builds(db, structure, mesh.qualities, built)}
        outdated.update(structure.catalog.nodes_of(results.names_changed_since(db, since)).tolist())
        outdated.update(structure.catalog.known(profiles.names_changed_since(db, since)))
        outdated.update(node for node in before.keys() | after.keys() if before.get(node) != after.get(node))
        # A suspicion bears on no hold and no cause, so it does not count as a change below.
        assessed = outdated.union(structure.catalog.known(suspicions.names_changed_since(db, since)))
        if self._are_many(assessed):
            qualities = all_qualities(db, structure, history, now)
        else:
            qualities = reassessed(db, structure, history, mesh.qualities, numbers(assessed), now)
        rewired = {*shape.reread, *(node for node in shape.rewired if node in qualities.detailed)}
        updated = mesh.updated(qualities, numbers(assessed), structure, rewired)

        # A trace passes over what is retired. One that came by an ended edge is not above a new reader, but has
        # read the name of its input.
        relisted = (node for node in outdated if node < mesh.graph.size and mesh.listed[node] != updated.listed[node])
        news = [*built, *shape.names]
        news += (name for node in (*relisted, *shape.rewired) for name in structure.catalog[node].names)
        contamination, updated = self.contamination.updated(Tracer(db, updated), outdated, shape.rewired, news)

        read = outdated.union(structure.catalog.known(built))
        forgotten = np.flatnonzero(mesh.forgotten != updated.forgotten[: mesh.graph.size])
        work, changed = self.work + len(read) + 1, np.concatenate([numbers(read), updated.reexposed, forgotten])
        changed_at = overwritten(self.changed_at, updated.graph.size, 0, changed, work)
        return replace(
            self, mesh=updated, history=history, contamination=contamination, work=work, changed_at=changed_at
        )

    def _are_many(self, changed: Set[object]) -> bool:
        return len(changed) > max(_FEW_CHANGES, self.mesh.graph.size // 8)


def build_snapshot(db: Connection, policy: Policy, now: datetime) -> Snapshot:
    current, (structure, retirements, *_) = revisions(db), read_structure(db, policy)
    history = History(retirements, overrides_by_node(db, structure.catalog, now))
    qualities = all_qualities(db, structure, history, now)
    mesh = Mesh.of(structure, qualities)
    contamination, mesh = Contamination().updated(Tracer(db, mesh), set())
    line, changed_at = uuid.uuid4().hex, np.zeros(mesh.graph.size, dtype=np.intp)
    progress = line, mesh.graph.size, changed_at, structure.appended_bytes
    return Snapshot(mesh, history, _notes(db, now), now, current, contamination, *progress)


def _notes(db: Connection, now: datetime) -> Notes:
    unreadable = atlas.unreadable(db) + unread.newest_by_dataset(db)
    return Notes(atlas.state(db).pulled_at, unreadable, decisions.standing(db, "release", now))
