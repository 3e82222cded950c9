"""Finds the consumers' columns that come from a dataset's, at any depth."""

from collections import deque
from collections.abc import Collection, Iterator

from sqlalchemy import Connection

from qss.advice.suggestions.from_consumers import Consumer, Derived
from qss.catalog.names import folded
from qss.lineage.edges import jobs_on
from qss.model.columns import WHOLE, merged, unpacked
from qss.model.definitions import DefinitionHistory
from qss.scoring.mesh import Mesh
from qss.service.advice.dbt_projects import Projects
from qss.service.mesh.assessing import assessments
from qss.service.mesh.snapshots import Snapshot
from qss.store.mesh.definitions import histories
from qss.store.mesh.failed_checks import ever_failed
from qss.store.mesh.lineage import jobs_into

Columns = dict[str, Derived]


def consumers_of(
    db: Connection, snapshot: Snapshot, node: int, columns: Collection[str], projects: Projects
) -> Iterator[Consumer]:
    """Those that have checks, the nearest first. An opted-out domain's checks stay hidden."""
    mesh, derived = snapshot.mesh, _derived(db, snapshot.mesh, node)
    shown = mesh.listed & mesh.qualities.columns["has_checks"] & ~mesh.structure.opted_out
    nodes = [one for one in derived if shown[one]]
    for one, found in zip(nodes, assessments(db, mesh.structure, snapshot.history, nodes, snapshot.now), strict=True):
        entry = mesh.catalog[one]
        checked = {folded(name) for current in found.checks for name in current.check.columns}
        # A reader with no column map is taken to keep the columns' names.
        its_columns = derived[one] or {name: Derived(name) for name in checked if name in columns or not columns}
        if checked & its_columns.keys():
            tests = {(test.check.name, test.check.columns): test for test in projects.tests_of(entry)}
            yield Consumer(entry.id, its_columns, found.checks, ever_failed(db, entry.names), tests)


def _derived(db: Connection, mesh: Mesh, node: int) -> dict[int, Columns]:
    """Every reader has an entry. A dataset further down has one if any of its columns comes from this one's."""
    found, waiting = dict[int, Columns](), deque([node])
    while waiting:
        parent = waiting.popleft()
        for child, steps in _steps(db, mesh, parent).items():
            columns = steps if parent == node else _through(found[parent], steps)
            known = found.get(child, {})
            if child != node and (parent == node or columns.keys() - known.keys()):
                found[child] = columns | known
                if found[child] and child not in waiting:
                    waiting.append(child)
    return found


def _through(above: Columns, steps: Columns) -> Columns:
    return {
        key: Derived(first.column, first.is_copy and step.is_copy, first.keeps_rows and step.keeps_rows)
        for key, step in steps.items()
        if (first := above.get(step.column))
    }


def _steps(db: Connection, mesh: Mesh, parent: int) -> dict[int, Columns]:
    """For each reader of a dataset, its columns that come from that one's."""
    readers, picks_rows = mesh.graph.children(parent).tolist(), set[int]()
    steps: dict[int, Columns] = {reader: {} for reader in readers}
    for reader, source, target in _pairs(db, mesh, parent, readers):
        if WHOLE in (source, target):
            picks_rows.add(reader)
        elif source == target or target not in steps[reader]:
            steps[reader][target] = Derived(source)
    for reader, history in _histories(db, mesh, readers):
        # A job that reports no SQL is taken at the word of its column map.
        seems_to_keep_rows = "sql" not in history.known_since and reader not in picks_rows
        for key, copied in history.copies.items():
            if mesh.catalog.node_of(copied.dataset) == parent:
                steps[reader][key] = Derived(copied.column, True, copied.keeps_rows or seems_to_keep_rows)
    return steps


def _pairs(db: Connection, mesh: Mesh, parent: int, readers: list[int]) -> Iterator[tuple[int, str, str]]:
    """Each reader, with a column that it reads and one that this feeds. The mesh itself has only complete maps."""
    edges, names = [(parent, one) for one in readers], [name for one in readers for name in mesh.catalog[one].names]
    jobs = jobs_on(edges, jobs_into(db, names), mesh.catalog)
    for edge in edges:
        feeds = merged(unpacked(job.columns).get(name) for job, name in jobs[edge]).feeds
        yield from ((edge[1], source, target) for source, targets in feeds.items() for target in targets)


def _histories(db: Connection, mesh: Mesh, nodes: list[int]) -> list[tuple[int, DefinitionHistory]]:
    by_name = {name: node for node in nodes for name in mesh.catalog[node].names}
    return [(by_name[name], history) for name, history in histories(db, by_name).items()] if by_name else []
