"""Build the mesh from the store, or bring an earlier one up to date by reading only what has changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection

from qss.model.decisions import Decision
from qss.model.policy import Policy
from qss.model.records import Retirement
from qss.scoring.catalog import Catalog
from qss.scoring.lineage import build_lineage
from qss.scoring.mesh import Mesh, Structure
from qss.scoring.quality import Assessment, assess
from qss.store import contracts, decisions, lineage, policies, results
from qss.store.database import Revisions, chunks, revisions


class History(NamedTuple):
    """What people have decided about datasets, by node."""

    retirements: dict[int, list[Retirement]]
    overrides: dict[int, list[Decision]]


@dataclass(frozen=True)
class Snapshot:
    mesh: Mesh
    history: History
    now: datetime
    revisions: Revisions

    def assess(self, db: Connection, node: int) -> Assessment:
        return next(_assess(db, self.mesh.structure, self.history, [node], self.now))


def take_snapshot(db: Connection, now: datetime, earlier: Snapshot | None = None) -> Snapshot:
    current = revisions(db)
    if earlier is None or not _can_build_on(earlier, current, now):
        return Snapshot(*build_mesh(db, policies.current(db), now), now, current)

    mesh = earlier.mesh
    outdated = set(mesh.due(now))
    if current.revision != earlier.revisions.revision:
        outdated |= {mesh.catalog.node_of[name] for name in results.names_changed_since(db, earlier.revisions.revision)}
    if nodes := sorted(outdated):
        assessments = _assess(db, mesh.structure, earlier.history, nodes, now)
        mesh = mesh.updated({node: found.standing for node, found in zip(nodes, assessments, strict=True)})
    return Snapshot(mesh, earlier.history, now, current)


def build_mesh(db: Connection, policy: Policy, now: datetime) -> tuple[Mesh, History]:
    catalog = Catalog(lineage.all_datasets(db), results.names_changed_since(db), contracts.in_force(db), policy)
    history = History(defaultdict(list), defaultdict(list))
    for name, some in results.retirements_by_name(db).items():
        if name in catalog.node_of:
            history.retirements[catalog.node_of[name]] += some
    for override in decisions.standing(db, "override", now):
        if len(fits := catalog.fits(override.dataset)) == 1:
            history.overrides[min(fits)].append(override)
    retired_at = dict(
        sorted((node, one.time) for node, some in history.retirements.items() for one in some if one.whole)
    )
    structure = Structure(policy, catalog, build_lineage(lineage.all_jobs(db), catalog, retired_at, policy))
    assessments = _assess(db, structure, history, range(len(catalog)), now)
    return Mesh.of(structure, [found.standing for found in assessments]), history


def _can_build_on(earlier: Snapshot, current: Revisions, now: datetime) -> bool:
    same_structure = current.structure_revision == earlier.revisions.structure_revision
    return same_structure and current.revision >= earlier.revisions.revision and now >= earlier.now


def _assess(
    db: Connection, structure: Structure, history: History, nodes: Sequence[int], now: datetime
) -> Iterator[Assessment]:
    catalog = structure.catalog
    for some in chunks(nodes):  # so that only a few datasets' checks are in memory at a time
        needed = results.needed_for(db, [name for node in some for name in catalog[node].names])
        for node in some:
            evidence = [result for name in catalog[node].names for result in needed.get(name, ())]
            retirements, overrides = history.retirements.get(node, ()), history.overrides.get(node, ())
            yield assess(catalog, node, evidence, retirements, overrides, structure.policy, now)
