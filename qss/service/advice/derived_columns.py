"""Finds the consumers' columns that come from a dataset's: copies at any depth, and what its readers compute."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator

from sqlalchemy import Connection

from qss.advice.suggestions.from_consumers import Consumer, Derived
from qss.catalog.names import folded
from qss.model.arrays import Nodes, numbers
from qss.model.columns import WHOLE
from qss.model.definitions import Copied
from qss.scoring.mesh import Mesh
from qss.service.mesh.assessing import assessments
from qss.service.mesh.snapshots import Snapshot
from qss.store.mesh.definitions import histories
from qss.store.mesh.failed_checks import ever_failed

Columns = dict[str, Derived]


def consumers_of(db: Connection, snapshot: Snapshot, node: int, columns: Collection[str]) -> Iterator[Consumer]:
    """Those that have checks, the nearest first. An opted-out domain's checks stay hidden."""
    mesh = snapshot.mesh
    derived = _computed(mesh, node)
    for consumer, copies in _copies(db, mesh, node).items():
        derived[consumer] |= copies
    shown = mesh.listed & mesh.qualities.columns["has_checks"] & ~mesh.structure.opted_out
    nodes = [one for one in derived if shown[one] and one != node]
    for one, found in zip(nodes, assessments(db, mesh.structure, snapshot.history, nodes, snapshot.now), strict=True):
        entry = mesh.catalog[one]
        checked = {folded(name) for current in found.checks for name in current.check.columns}
        # A reader with no column map is taken to keep the columns' names.
        its_columns = derived[one] or {name: Derived(name) for name in checked if name in columns or not columns}
        if checked & its_columns.keys():
            yield Consumer(entry.id, its_columns, found.checks, ever_failed(db, entry.names))


def mapped_columns(mesh: Mesh, node: int) -> set[str]:
    """The keys of a dataset's columns that any column map names."""
    outputs, inputs = mesh.graph.outputs(numbers([node])), mesh.graph.inputs(numbers([node]))
    read = {source for _, source, _ in _pairs(mesh, outputs.labels)}
    return (read | {target for _, _, target in _pairs(mesh, inputs.labels)}) - {WHOLE}


def _computed(mesh: Mesh, node: int) -> defaultdict[int, Columns]:
    """By the column maps of its readers."""
    edges = mesh.graph.outputs(numbers([node]))
    readers, derived = edges.ends.tolist(), defaultdict[int, Columns](dict)
    derived.update((reader, {}) for reader in readers)
    for edge, source, target in _pairs(mesh, edges.labels):
        if WHOLE not in (source, target) and (source == target or target not in derived[readers[edge]]):
            derived[readers[edge]][target] = Derived(source)
    return derived


def _pairs(mesh: Mesh, labels: Nodes) -> Iterator[tuple[int, str, str]]:
    maps = mesh.structure.lineage.maps
    edges, read, fed = (part.tolist() for part in maps.pairs(labels))
    spelled = maps.names.spelled
    return ((edge, spelled[source], spelled[target]) for edge, source, target in zip(edges, read, fed, strict=True))


def _copies(db: Connection, mesh: Mesh, node: int) -> dict[int, Columns]:
    found, waiting = defaultdict[int, Columns](dict), deque([node])
    while waiting:
        parent = waiting.popleft()
        children = [one for one in mesh.graph.children(parent).tolist() if one != node]
        for child, key, copied in _copied_into(db, mesh, children):
            above = Derived(copied.column, True, True) if parent == node else found[parent].get(copied.column)
            if above and key not in found[child] and mesh.catalog.node_of(copied.dataset) == parent:
                found[child][key] = above._replace(keeps_rows=above.keeps_rows and copied.keeps_rows)
                if child not in waiting:
                    waiting.append(child)
    return {one: copies for one, copies in found.items() if copies}


def _copied_into(db: Connection, mesh: Mesh, nodes: list[int]) -> Iterator[tuple[int, str, Copied]]:
    by_name = {name: node for node in nodes for name in mesh.catalog[node].names}
    for name, history in histories(db, by_name).items() if by_name else ():
        yield from ((by_name[name], key, copied) for key, copied in history.copies.items())
