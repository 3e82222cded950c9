"""Build the mesh from the store, or bring an earlier one up to date by reading only what has changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from qss.model.policy import Policy
from qss.model.records import Retirement
from qss.scoring.catalog import Catalog
from qss.scoring.lineage import build_lineage
from qss.scoring.mesh import Mesh, Structure
from qss.scoring.quality import Assessment, assess
from qss.store import lineage, policies, results
from qss.store.database import Revisions, chunks, revisions

Retirements = dict[str, list[Retirement]]


@dataclass(frozen=True)
class Snapshot:
    mesh: Mesh
    now: datetime
    revisions: Revisions
    retirements: Retirements

    def assess(self, db: Connection, node: int) -> Assessment:
        return next(_assess(db, self.mesh.structure, self.retirements, [node], self.now))


def take_snapshot(db: Connection, now: datetime, earlier: Snapshot | None = None) -> Snapshot:
    current = revisions(db)
    if earlier is None or not _can_build_on(earlier, current, now):
        retirements = results.retirements_by_name(db)
        return Snapshot(build_mesh(db, policies.current(db), retirements, now), now, current, retirements)

    mesh = earlier.mesh
    outdated = set(mesh.due(now))
    if current.revision != earlier.revisions.revision:
        outdated |= {mesh.catalog.node_of[name] for name in results.names_changed_since(db, earlier.revisions.revision)}
    if nodes := sorted(outdated):
        assessments = _assess(db, mesh.structure, earlier.retirements, nodes, now)
        mesh = mesh.updated({node: found.standing for node, found in zip(nodes, assessments, strict=True)})
    return Snapshot(mesh, now, current, earlier.retirements)


def build_mesh(db: Connection, policy: Policy, retirements: Retirements, now: datetime) -> Mesh:
    catalog = Catalog(lineage.all_datasets(db), results.names_changed_since(db), policy)
    wholes = sorted((r.time, name) for name, some in retirements.items() for r in some if r.whole)
    retired_at = {catalog.node_of[name]: time for time, name in wholes if name in catalog.node_of}
    structure = Structure(policy, catalog, build_lineage(lineage.all_jobs(db), catalog, retired_at, policy))
    assessments = _assess(db, structure, retirements, range(len(catalog)), now)
    return Mesh.of(structure, [found.standing for found in assessments])


def _can_build_on(earlier: Snapshot, current: Revisions, now: datetime) -> bool:
    same_structure = current.structure_revision == earlier.revisions.structure_revision
    return same_structure and current.revision >= earlier.revisions.revision and now >= earlier.now


def _assess(
    db: Connection, structure: Structure, retirements: Retirements, nodes: Sequence[int], now: datetime
) -> Iterator[Assessment]:
    catalog = structure.catalog
    for some in chunks(nodes):  # so that only a few datasets' checks are in memory at a time
        needed = results.needed_for(db, [name for node in some for name in catalog[node].names])
        for node in some:
            names = catalog[node].names
            evidence = [result for name in names for result in needed.get(name, ())]
            retired = [retirement for name in names for retirement in retirements.get(name, ())]
            yield assess(catalog, node, evidence, retired, structure.policy, now)
