"""Adds what the store knows to a comparison of two manifests: other teams' readers, owners, and failing tests."""

from qss.documents.dbt_diff import READS_ALL, DiffRequest, ManifestDiff, Reader, TableChange, WeakerTest
from qss.model.columns import WHOLE, column_key
from qss.model.sources.dbt import Project
from qss.model.words import listed
from qss.scoring.mesh import Mesh
from qss.service.core import Service
from qss.service.dbt.diff_readers import OutsideReaders
from qss.sources.dbt.manifest import source_name
from qss.store.sources import dbt


def diff(service: Service, comparison: DiffRequest) -> ManifestDiff:
    with service.reading() as (db, snapshot):
        stored = _Stored(snapshot.mesh, [one for one in dbt.projects(db) if _is_meant(one, comparison)])
        places = {table.unique_id: stored.nodes_of(table.unique_id, table.table) for table in comparison.tables}
        tables = [stored.with_known_columns(table, places[table.unique_id]) for table in comparison.tables]
        changes = {node: table for table in tables if table.table for node in places[table.unique_id]}
        outside = OutsideReaders(db, snapshot, stored.projects, changes)
        others = outside.all()
    by_name = {table.name: places[table.unique_id] for table in tables}
    inside = [stored.narrowed(reader, by_name.get(reader.reads, set())) for reader in comparison.readers]
    inside += _exposures_on(comparison, tables)
    unseen = [one.name for one in tables if one.table and (one.gone or one.removed) and not places[one.unique_id]]
    saw_other_teams, notices = bool(stored.projects or changes), list(comparison.notices)
    if unseen and saw_other_teams:
        notices.append(f"The store does not know {listed(unseen)}, so it shows no other team that reads from there.")
    if cleared := sorted(outside.cleared | {reader.name for reader in inside if not reader.columns}):
        notices.append(
            f"Only column maps show that no removed column is used by {listed(cleared)}. "
            "SQL that selects one without using it, as a CTE can, will still fail."
        )
    known = {
        "tables": tables,
        "readers": [*others, *(stored.with_owners(reader) for reader in inside if reader.columns)],
        "tests": [*map(stored.with_status, comparison.tests)],
        "notices": notices,
    }
    return ManifestDiff.of(comparison.model_copy(update=known), saw_other_teams)


def _exposures_on(comparison: DiffRequest, tables: list[TableChange]) -> list[Reader]:
    """The project's own exposures, on the tables that only the store shows to lose a column."""
    pairs = zip(comparison.tables, tables, strict=True)
    lost = {after.name: after.removed for before, after in pairs if after.removed and not before.removed}
    return [
        reader.model_copy(update={"effect": "removed", "columns": lost[reader.reads], "assumed": READS_ALL})
        for reader in comparison.readers
        if (reader.kind, reader.effect) == ("exposure", "changed") and reader.reads in lost
    ]


def _is_meant(project: Project, comparison: DiffRequest) -> bool:
    """By its models too, since `--source` may have named it. Each target that is stored then counts."""
    own = f"model.{comparison.project}."
    return project.source == source_name(comparison.project) or any(id_.startswith(own) for id_ in project.tables)


class _Stored:
    """The project as the store has it. Its tables go by unique_id, as the manifests may be of any target."""

    def __init__(self, mesh: Mesh, projects: list[Project]) -> None:
        self._mesh, self.projects = mesh, projects

    def nodes_of(self, id_: str, table: str | None = None) -> set[int]:
        catalog = self._mesh.catalog
        nodes = catalog.known(project.tables[id_] for project in self.projects if id_ in project.tables)
        return nodes or (catalog.fits(table) if table else set())

    def with_known_columns(self, table: TableChange, nodes: set[int]) -> TableChange:
        """Where the old manifest does not show a table's columns, the store may."""
        if table.kept is None:
            return table
        had = {name for node in nodes for name in (self._mesh.catalog[node].columns or "").split(",")} - {"", WHOLE}
        return table.model_copy(update={"removed": sorted(had - {*map(column_key, table.kept)} | {*table.removed})})

    def narrowed(self, reader: Reader, inputs: set[int]) -> Reader:
        """A model that was assumed to read columns, less those that a stored map of the same file leaves out."""
        id_ = reader.unique_id or ""
        same = (one for one in self.projects if reader.checksum and one.checksums.get(id_) == reader.checksum)
        nodes = self._mesh.catalog.known(project.tables[id_] for project in same if id_ in project.tables)
        edges = (
            [one for some in self._mesh.structure.columns.inputs_of([*nodes]).values() for one in some] if nodes else []
        )
        edges = [edge for edge in edges if edge.dataset in inputs]
        if not edges or not all(edge.is_narrow for edge in edges):
            return reader
        read = {WHOLE, *(column for edge in edges for column, _ in edge.feeds)}
        return reader.model_copy(update={"columns": [name for name in reader.columns if column_key(name) in read]})

    def with_owners(self, reader: Reader) -> Reader:
        """With those that the policy names."""
        owners = (owner for node in sorted(self.nodes_of(reader.unique_id or "")) for owner in self._mesh.owners(node))
        return reader.model_copy(update={"owners": list(dict.fromkeys([*reader.owners, *owners]))})

    def with_status(self, test: WeakerTest) -> WeakerTest:
        stored = [(one.source, one.tests[test.unique_id]) for one in self.projects if test.unique_id in one.tests]
        failing = any(
            (current.suite, current.check[:2]) == (source, known.check[:2])
            for source, known in stored
            for node in self._mesh.catalog.known(known.datasets)
            for current in (*self._mesh.qualities[node].failures, *self._mesh.qualities[node].overridden)
        )
        return test.model_copy(update={"failing": failing if stored else None})
