"""What reads a dbt project's changed tables from outside it: other jobs, other tools' checks, and data contracts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from sqlalchemy import Connection

from qss.advice.coverage.facts import reported
from qss.documents.dbt_diff import MAY_BE_ANOTHERS, NO_MAP, READS_ALL, SEEMS_REMOVED, Reader, ReaderKind, TableChange
from qss.lineage.columns import Input
from qss.model.columns import WHOLE, column_key
from qss.model.sources.dbt import Project
from qss.service.mesh.snapshots import Snapshot
from qss.store.mesh import definitions

Effect = Literal["removed", "changed"]


class OutsideReaders:
    def __init__(
        self, db: Connection, snapshot: Snapshot, projects: list[Project], changes: Mapping[int, TableChange]
    ) -> None:
        self._db, self._snapshot, self._mesh, self._changes = db, snapshot, snapshot.mesh, changes
        self._sources = {project.source for project in projects}
        names = (name for project in projects for name in project.tables.values())
        self._own = self._mesh.catalog.known(names) | changes.keys()
        """Between these, the manifests know more than the store."""
        self._found: dict[tuple[str, ReaderKind, int, Effect], Reader] = {}
        self.cleared: set[str] = set()
        """The readers of a table that loses columns, whose maps have none of those."""
        self._aliases = definitions.aliases(db) if any(one.kept is not None for one in changes.values()) else set()

    def all(self) -> list[Reader]:
        changed = defaultdict(set, {node: {*map(column_key, one.changed)} for node, one in self._changes.items()})
        losing = [node for node, one in self._changes.items() if one.gone or one.removed or one.kept is not None]
        for node, edge in self._edges_from(losing):
            if self._reads_removed(node, edge):
                changed[node].add(WHOLE)
            elif edge.is_narrow:
                self.cleared.add(self._mesh.catalog[node].id)
        for node in losing:
            self._checks_on(node)
        self._follow(changed)
        for node in {*losing, *changed}:
            self._contracts_on(node, changed[node])
        return sorted(self._found.values(), key=lambda reader: (reader.name, reader.reads, reader.effect))

    def _edges_from(self, nodes: Iterable[int]) -> Iterator[tuple[int, Input]]:
        """Each live dataset that is built from one of these, with what it reads of it."""
        mesh, parents = self._mesh, set(nodes)
        children = {child for node in parents for child in mesh.graph.children(node).tolist() if mesh.listed[child]}
        for child, edges in mesh.structure.columns.inputs_of(sorted(children)).items():
            for edge in edges:
                if edge.dataset in parents and not (edge.dataset in self._own and self._is_own(child)):
                    yield child, edge

    def _is_own(self, node: int) -> bool:
        return node in self._own or (
            self._is_exposure(node) and not self._sources.isdisjoint(self._mesh.catalog[node].sources)
        )

    def _is_exposure(self, node: int) -> bool:
        return self._mesh.catalog[node].id.startswith("exposure.")

    def _reads_removed(self, node: int, edge: Input) -> bool:
        table, entry = self._changes[edge.dataset], self._mesh.catalog[node]
        if table.gone:
            return self._note_dataset(node, edge, [WHOLE], "removed", None)
        if not edge.is_narrow:
            return self._note_dataset(node, edge, table.removed, "removed", self._why_assumed(node))
        read = {column for column, _ in edge.feeds}
        if known := [name for name in table.removed if column_key(name) in read]:
            return self._note_dataset(node, edge, known, "removed", None)
        # Where the table's columns were not known, a map has every name that may be one of them.
        aliases = {name for one, joined in self._aliases if one in entry.names for name in joined.split(",")}
        names = _lost(table, read - aliases)
        return self._note_dataset(node, edge, names, "removed", MAY_BE_ANOTHERS)

    def _follow(self, changed: defaultdict[int, set[str]]) -> None:
        """Follow changed values through the column maps, until they reach no further column."""
        waiting = {node for node, columns in changed.items() if columns}
        while waiting:
            edges, waiting = list(self._edges_from(waiting)), set()
            for node, edge in edges:
                columns, fed = changed[edge.dataset], {WHOLE}
                if WHOLE in columns or not edge.is_narrow:
                    self._note_dataset(
                        node, edge, columns, "changed", None if WHOLE in columns else self._why_assumed(node)
                    )
                else:
                    fed = {target for column, target in edge.feeds if column in columns}
                    self._note_dataset(node, edge, columns & {column for column, _ in edge.feeds}, "changed", None)
                if not fed <= changed[node]:
                    changed[node] |= fed
                    waiting.add(node)

    def _checks_on(self, node: int) -> None:
        table = self._changes[node]
        for current in reported(self._snapshot.assess(self._db, node).checks):
            if current.suite not in self._sources:
                columns = [WHOLE] if table.gone else _lost(table, current.check.columns)
                name = f"{current.check.name} in {current.suite}"
                self._note(name, "check", self._mesh.owners(node), node, columns, "removed", None)

    def _contracts_on(self, node: int, changed: set[str]) -> None:
        table = self._changes.get(node)
        for contract, subject in self._mesh.catalog[node].contracts:
            named = [names for term in subject.terms for names in (term.columns, *term.key) if names]
            spellings = [*named, *(subject.columns or ())]
            assumed, owners = "it is a draft" if contract.draft else None, list(contract.owners)
            if table:
                kept = {*map(column_key, table.kept or ())}
                promised = (name for names in spellings if kept.isdisjoint(map(column_key, names)) for name in names)
                lost = [WHOLE] if table.gone else _lost(table, promised)
                if not lost and subject.columns is None:
                    lost, assumed = table.removed, "it was stored without its columns; ingest it again"
                self._note(contract.id, "contract", owners, node, lost, "removed", assumed)
            keys = {WHOLE, *(column_key(name) for names in spellings for name in names)}
            self._note(contract.id, "contract", owners, node, changed & keys, "changed", None)

    def _why_assumed(self, node: int) -> str:
        return READS_ALL if self._is_exposure(node) else NO_MAP

    def _note_dataset(
        self, node: int, edge: Input, columns: Iterable[str], effect: Effect, assumed: str | None
    ) -> bool:
        kind: ReaderKind = "exposure" if self._is_exposure(node) else "table"
        name, owners = self._mesh.catalog[node].id, self._mesh.owners(node)
        return self._note(name, kind, owners, edge.dataset, columns, effect, assumed)

    def _note(
        self,
        name: str,
        kind: ReaderKind,
        owners: list[str],
        read: int,
        columns: Iterable[str],
        effect: Effect,
        assumed: str | None,
    ) -> bool:
        """Returns whether there is any column to note."""
        if not (names := sorted(set(columns))):
            return False
        table = self._changes.get(read)
        if effect == "removed" and table and not (table.certain or table.gone):
            assumed = assumed or SEEMS_REMOVED
        self._found[name, kind, read, effect] = Reader(
            name=name,
            kind=kind,
            owners=owners,
            reads=table.name if table else self._mesh.catalog[read].id,
            columns=[WHOLE] if WHOLE in names else names,
            effect=effect,
            assumed=assumed,
        )
        return True


def _lost(table: TableChange, names: Iterable[str]) -> list[str]:
    """Those of some names that the table no longer has."""
    given = {name.lower() for name in names}
    keys = {*map(column_key, given)} - {WHOLE}
    unusual = {name for name in given.intersection(table.removed) if column_key(name) == WHOLE}
    if table.kept is not None:
        return sorted(unusual | keys.difference(map(column_key, table.kept)))
    return sorted(unusual | keys.intersection(map(column_key, table.removed)))
