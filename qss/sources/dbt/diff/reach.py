"""Follows the edits down the new manifest, to each model, test, contract and exposure that reads what they touch."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from qss.documents.dbt_diff import MAY_BE_ANOTHERS, NO_MAP, READS_ALL, SEEMS_REMOVED, Reader, ReaderKind
from qss.model.columns import WHOLE, column_key
from qss.model.errors import InvalidInput
from qss.sources.dbt.diff.binding import Shape
from qss.sources.dbt.diff.code import Code
from qss.sources.dbt.diff.columns import Columns, named_in
from qss.sources.dbt.diff.edits import Edit, Editor
from qss.sources.dbt.diff.mentions import of_generic_test, of_semantic_model
from qss.sources.dbt.diff.sides import BUILT, Side

_TAKES_ALL = re.compile(r"(?i)(?<!\()\*(?!\s*\))|\bcolumns\s*\(")
"""A star, or what DuckDB has in place of one."""
_KEYS = ("unique_key", "updated_at", "check_cols", "partition_by", "event_time", "merge_update_columns")
_KINDS: dict[str, ReaderKind] = {"exposure": "exposure", "test": "test", "semantic_model": "semantic model"}


class Reach:
    def __init__(self, old: Side, new: Side, code: Code) -> None:
        self._old, self._new, self._code = old, new, code
        self._columns = Columns(old, new, code)
        self._editor = Editor(old, new, code, self._columns)
        self.edits: dict[str, Edit] = {}
        """Those of the nodes that the change touches, parents first."""
        self.readers: list[Reader] = []
        for id_ in sorted(old.nodes.keys() - new.nodes.keys()):
            if old.table(id_):
                self.edits[id_] = self._editor.of(id_)
        # Exposures go last: a model or a test may yet show that a table had a column.
        for id_ in sorted(_parents_first(new), key=lambda id_: new.nodes[id_].resource_type == "exposure"):
            self._visit(id_)
        self.is_widened = self._columns.is_out_of_budget

    def _visit(self, id_: str) -> None:
        node = self._new.nodes[id_]
        inputs = {parent: self.edits[parent] for parent in node.parents if parent in self.edits}
        edit = Edit()
        if node.resource_type in (*BUILT, "source"):
            if id_ in self._old.nodes:
                edit = self._editor.of(id_, any(one.reshapes for one in inputs.values()))
            self._needs_of_query(id_, edit, inputs)
            self._needs_of_settings(id_, edit)
            self._follow_values(id_, edit, inputs)
        elif node.resource_type == "exposure":
            self._visit_exposure(id_)
        elif inputs:
            self._visit_other(id_, edit, inputs)
        if edit != Edit():
            self.edits[id_] = edit

    def _visit_exposure(self, id_: str) -> None:
        """It reads tables by name. One that it begins to read with this change counts as read for its new columns."""
        parents = self._new.nodes[id_].parents
        for parent in dict.fromkeys(self._old.nodes[id_].parents if id_ in self._old.nodes else ()):
            if not (edit := self.edits.get(parent)) or (parent not in parents and edit.successor not in parents):
                continue
            if edit.gone:
                self._note(id_, parent, [WHOLE], "removed")
            else:
                self._note(id_, parent, edit.removed_from_table, "removed", READS_ALL)
            changed = {WHOLE} if edit.successor else edit.changed - edit.removed
            self._note(id_, parent, changed, "changed", None if WHOLE in changed else READS_ALL)

    def _visit_other(self, id_: str, edit: Edit, inputs: Mapping[str, Edit]) -> None:
        node = self._new.nodes[id_]
        if node.resource_type == "test":
            self._visit_test(id_, inputs)
            return
        for parent, one in inputs.items():
            if node.resource_type == "semantic_model":
                text = of_semantic_model(self._new.raw[id_])
                self._note(id_, parent, broken := named_in(text, one.removed), "removed")
                self._note(id_, parent, changed := one.changed & {WHOLE} or named_in(text, one.changed), "changed")
                edit.changed |= {WHOLE} if broken or changed else set()
            elif node.resource_type in ("metric", "saved_query") and (one.changed or one.removed):
                edit.changed.add(WHOLE)

    def _visit_test(self, id_: str, inputs: Mapping[str, Edit]) -> None:
        if not self._new.nodes[id_].test_metadata:
            self._needs_of_query(id_, Edit(), inputs)
            return
        for parent, one in inputs.items():
            if one.removed or one.kept is not None:
                columns, text = of_generic_test(self._new, id_, parent)
                if one.kept is not None:
                    one.removed |= {name for name in columns if column_key(name) == name} - set(one.kept)
                self._note(id_, parent, certain := named_in(" ".join(columns), one.removed), "removed")
                self._note(id_, parent, named_in(text, one.removed) - certain, "removed", "its definition has the name")

    def _needs_of_query(self, id_: str, edit: Edit, inputs: Mapping[str, Edit]) -> None:
        """Note the removed columns that a query still names, and those that it loses through a star."""
        if not (losing := self._losing(id_, inputs)):
            return
        node, sql = self._new.nodes[id_], self._code.sql(id_)
        lost = {name for shape in losing.values() for name in shape.lost}
        is_narrowed = any(shape.narrowed for shape in losing.values())
        asks_warehouse, in_code = self._code.asks_warehouse(id_), named_in(node.raw_code, lost)
        in_sql = named_in(sql.new or "", lost)
        takes_all = _TAKES_ALL.search(sql.new or "") or self._columns.starred(self._new, id_)
        if sql.new and not (in_sql or in_code or is_narrowed or asks_warehouse or takes_all):
            return
        others = {parent: self._columns.of(self._new, parent) for parent in node.parents if parent in self._new.nodes}
        binding = None if asks_warehouse else self._columns.bind(self._new, id_, others | losing, checks_names=True)
        needs: dict[tuple[str, str | None], set[str]] = defaultdict(set)
        if binding is None:
            why = _why_unread(node.language, sql.new, asks_warehouse)
            for parent in (parent for parent in losing if self._read_before(id_, parent)):
                needs[parent, why] |= losing[parent].lost.keys()
        else:
            for (parent, name), is_only in binding.missing.items():
                needs[parent, None if is_only or not sql.is_edited else MAY_BE_ANOTHERS].add(name)
                if parent in inputs and inputs[parent].kept is not None:
                    inputs[parent].removed.add(name)
            for parent, shape in losing.items():
                unseen = named_in(" ".join(re.findall(r"(?s)\{%.*%\}", node.raw_code)), shape.lost) - in_sql
                needs[parent, "a branch of its Jinja has the name"] |= unseen
            self._hand_on(id_, edit, binding.result, inputs)
        checksum = None if sql.new or sql.is_edited or in_code else node.checksum
        for (parent, assumed), names in needs.items():
            self._note(id_, parent, names, "removed", assumed, checksum=checksum)
        if any(needs.values()):  # it cannot be built
            edit.changed.add(WHOLE)

    def _hand_on(self, id_: str, edit: Edit, result: Shape, inputs: Mapping[str, Edit]) -> None:
        had = self._columns.of(self._old, id_) if id_ in self._old.nodes else Shape.of(id_)
        for name, (parent, _) in result.lost.items():
            if name not in result.columns and parent in inputs and (had.open or name in had.columns):
                edit.removed.add(name)
                edit.certain &= inputs[parent].certain
        # Fewer columns make more rows alike.
        if edit.removed and not edit.edits and named_in(self._code.sql(id_).new or "", ["distinct"]):
            edit.changed.add(WHOLE)

    def _losing(self, id_: str, inputs: Mapping[str, Edit]) -> dict[str, Shape]:
        """The inputs that lack columns which they had, or which the inputs that they replace had."""
        lost = {parent: set(one.removed) for parent, one in inputs.items() if one.removed or one.kept is not None}
        before = set(self._old.nodes[id_].parents) if id_ in self._old.nodes else set()
        after = self._new.nodes.keys() & self._new.nodes[id_].parents
        for replaced in (before - after) & self._old.nodes.keys():
            for parent in sorted(after - before):
                if not (shape := self._columns.of(self._new, parent)).open:
                    names = set(self._columns.of(self._old, replaced).columns).difference(shape.columns)
                    lost[parent] = lost.get(parent, set()) | names
        return {
            parent: replace(
                shape := self._columns.of(self._new, parent),
                columns=tuple(name for name in shape.columns if name not in names),
                lost={name: (parent, name) for name in names},
                narrowed=frozenset([parent] if parent in inputs and inputs[parent].kept is not None else ()),
            )
            for parent, names in lost.items()
        }

    def _needs_of_settings(self, id_: str, edit: Edit) -> None:
        """Note the removed columns that a model's own contract, key or hook still names."""
        if edit.removed:
            details, settings = self._new.details(id_), self._new.nodes[id_].config.row_settings
            promised = edit.removed & details.declared.keys() if details.is_enforced else ()
            self._note(id_, id_, promised, "removed", kind="contract")
            keys = [settings.get(name) or "" for name in _KEYS]
            self._note(id_, id_, named_in(str(keys), edit.removed), "removed")
            hooks = " ".join(self._new.nodes[id_].config.row_hooks)
            self._note(id_, id_, named_in(hooks, edit.removed), "removed", "a hook has the name")

    def _follow_values(self, id_: str, edit: Edit, inputs: Mapping[str, Edit]) -> None:
        changed = {parent: one.changed for parent, one in inputs.items() if one.changed}
        if whole := {parent: columns for parent, columns in changed.items() if WHOLE in columns}:
            changed = whole  # the other inputs can add nothing
        is_followed = changed and not whole and self._columns.affords(id_)
        maps = self._columns.maps(id_) if is_followed else None
        assumed = None if whole else NO_MAP if is_followed else "the change is too wide to follow by column"
        for parent, columns in changed.items():
            if maps is None or parent not in maps:
                self._note(id_, parent, columns, "changed", assumed)
                edit.changed.add(WHOLE)
            elif read := columns & maps[parent].feeds.keys():
                self._note(id_, parent, read, "changed")
                edit.changed.update(target for name in read for target in maps[parent].feeds[name])
        if changed and self._editor.decides_rows(id_, edit.changed):
            edit.changed.add(WHOLE)

    def _read_before(self, id_: str, parent: str) -> bool:
        """What begins to read a table with this change was written for its new columns."""
        return id_ in self._old.nodes and parent in self._old.nodes[id_].parents

    def _note(
        self,
        id_: str,
        parent: str,
        columns: Iterable[str],
        effect: Literal["removed", "changed"],
        assumed: str | None = None,
        kind: ReaderKind | None = None,
        checksum: str | None = None,
    ) -> None:
        if not (names := sorted(columns)):
            return
        if effect == "removed" and names != [WHOLE] and not self.edits.get(parent, Edit()).certain:
            assumed = assumed or SEEMS_REMOVED
        reader = Reader(
            name=self._new.label(id_),
            kind=kind or _KINDS.get(self._new.nodes[id_].resource_type, "model"),
            unique_id=id_,
            owners=self._new.owners(id_),
            reads=(self._old if parent in self._old.nodes else self._new).label(parent),
            columns=[WHOLE] if WHOLE in names else names,
            effect=effect,
            assumed=assumed,
            checksum=checksum,
        )
        self.readers.append(reader)


def _why_unread(language: str, sql: str | None, asks_warehouse: bool) -> str:
    if language != "sql":
        return "it is a Python model"
    if sql and asks_warehouse:
        return "its SQL is made from what the warehouse holds"
    return "its SQL cannot be parsed" if sql else "neither manifest has its compiled SQL"


def _parents_first(side: Side) -> list[str]:
    try:
        order = TopologicalSorter({id_: node.parents for id_, node in side.nodes.items()}).static_order()
        return [id_ for id_ in order if id_ in side.nodes]
    except CycleError as error:
        raise InvalidInput(f"{side.name}: its models form a cycle through {error.args[1][0][:200]}") from None
