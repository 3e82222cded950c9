"""Brings the stored scores in line with the mesh, reading only those that may differ."""

from datetime import datetime
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from qss.catalog.datasets import Catalog
from qss.model.arrays import Nodes
from qss.model.records import Score
from qss.scoring import trust
from qss.scoring.mesh import Mesh
from qss.store.outcomes import scores

_UNLISTED = -1
_FEW = 1_000


class StoredScores(NamedTuple):
    """What the store's scores were at the end of a run."""

    figures: Nodes
    """By node, all of a score but its domain, in one number."""
    domains: Nodes
    position: scores.Position


class ScoreChanges(NamedTuple):
    changed: list[Score]
    before: dict[str, Score]
    """Of those that have changed, at least."""
    stored: StoredScores
    """Once the transaction has committed."""


def store_scores(db: Connection, mesh: Mesh, known: StoredScores | None, now: datetime) -> ScoreChanges:
    catalog, figures = mesh.catalog, _figures(mesh)
    if (ids := _in_doubt(db, catalog, figures, known)) is None:
        nodes, before = catalog.nodes, scores.stored(db)
    else:
        nodes, before = catalog.with_ids(ids), scores.stored(db, [*ids])
    current = mesh.published(nodes[mesh.listed[nodes]])
    changed = [score for score in current if before.get(score.dataset) != score]
    gone = before.keys() - {score.dataset for score in current} if before else set()
    scores.save(db, changed, [*gone], now)
    return ScoreChanges(changed, before, StoredScores(figures, catalog.domain_numbers, scores.position(db)))


def _in_doubt(db: Connection, catalog: Catalog, figures: Nodes, known: StoredScores | None) -> set[str] | None:
    """The ids whose stored score may differ from these figures. None if it is quicker, or necessary, to read all."""
    if known is None:
        return None
    size, most = len(known.figures), max(_FEW, len(catalog) // 4)
    differs = (figures[:size] != known.figures) | (catalog.domain_numbers[:size] != known.domains)
    nodes = np.append(np.flatnonzero(differs), np.arange(size, len(catalog)))
    by_others = scores.changed_since(db, known.position, most) if len(nodes) <= most else None
    return None if by_others is None else by_others.union(catalog.ids(nodes))


def _figures(mesh: Mesh) -> Nodes:
    figures = mesh.scores.status << 1 | mesh.stale
    for score in mesh.scores[:3]:
        figures = figures << 16 | np.nan_to_num(trust.published(score) * 100, nan=2**16 - 1).round().astype(np.intp)
    return np.where(mesh.listed, figures, _UNLISTED)
