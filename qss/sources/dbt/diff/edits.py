"""What a change does to one table by itself: to its name, its settings, its columns and their values."""

from dataclasses import dataclass, field

from qss.documents.dbt_diff import TableChange
from qss.model.columns import WHOLE, column_key
from qss.model.definitions import Outline
from qss.model.words import listed
from qss.sources.dbt.diff.code import Code
from qss.sources.dbt.diff.columns import Columns, named_in
from qss.sources.dbt.diff.pairing import Places
from qss.sources.dbt.diff.sides import Side

_HOLD_THE_QUERY = {"table", "view", "ephemeral"}
_LOADING = ("column_types", "delimiter", "quote_columns")


@dataclass
class Edit:
    """The fields of a `TableChange`, while they are worked out."""

    edits: list[str] = field(default_factory=list)
    gone: bool = False
    removed: set[str] = field(default_factory=set)
    certain: bool = True
    renamed: dict[str, str] = field(default_factory=dict)
    added: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)
    kept: list[str] | None = None
    doubt: str | None = None
    """Why its columns cannot be told."""
    recased: set[str] = field(default_factory=set)
    redefined: set[str] = field(default_factory=set)
    """The columns that it makes in another way, and whose types no contract gives."""
    successor: str | None = None
    """The other model that now builds its old table."""
    not_in_successor: set[str] = field(default_factory=set)

    @property
    def removed_from_table(self) -> set[str]:
        """What a reader loses that goes by the table's name, and not by `ref`."""
        return self.not_in_successor if self.successor else self.removed

    @property
    def reshapes(self) -> bool:
        return bool(self.removed or self.added or self.kept is not None)

    def touch_all(self, reason: str) -> None:
        self.edits.append(reason)
        self.changed.add(WHOLE)

    def document(self, id_: str, side: Side) -> TableChange:
        changes_all = WHOLE in self.changed or self.successor
        return TableChange(
            unique_id=id_,
            name=side.label(id_),
            table=side.table(id_),
            edits=self.edits,
            gone=self.gone,
            removed=sorted(self.removed_from_table),
            certain=self.certain,
            renamed=self.renamed,
            added=sorted(self.added),
            changed=[WHOLE] if changes_all else sorted(self.changed - self.removed - self.added),
            kept=self.kept,
        )


class Editor:
    """Works out the `Edit` of each table that the old manifest has."""

    def __init__(self, old: Side, new: Side, code: Code, columns: Columns) -> None:
        self._old, self._new, self._code, self._columns = old, new, code, columns
        self._places = Places(old, new)

    def of(self, id_: str, inputs_reshaped: bool = False) -> Edit:
        edit = Edit()
        if id_ in self._new.nodes and self._old.label(id_) != self._new.label(id_):
            edit.edits.append(f"renamed to {self._new.label(id_)}")
        if why := self._places.why_gone(id_):
            edit.edits.append(why)
            edit.successor = self._places.taken_over_by(id_)
            edit.gone = not edit.successor
        if edit.successor:
            self._take_over(id_, edit.successor, edit)
        if id_ not in self._new.nodes:
            return edit
        if self._new.nodes[id_].is_input:
            if self._new.nodes[id_].resource_type == "source" and self._places.is_repointed(id_):
                edit.touch_all("it names another table")
                edit.doubt = "it names another table, whose columns no manifest lists"
            return edit
        self._settings(id_, edit)
        if "seed" in (self._old.nodes[id_].resource_type, self._new.nodes[id_].resource_type):
            self._seed(id_, edit)
        elif self._code.may_differ(id_) or inputs_reshaped:
            self._query(id_, edit, inputs_reshaped)
        if recased := self._columns.recased(id_):
            edit.edits.append("the case of a column's name changed")
            edit.recased = recased
        if edit.redefined and self._old.details(id_).fixes_types and self._new.details(id_).fixes_types:
            edit.redefined = set()  # `_types` has compared them
        return edit

    def _take_over(self, id_: str, successor: str, edit: Edit) -> None:
        before, after = self._columns.of(self._old, id_), self._columns.of(self._new, successor)
        edit.edits.append(f"{self._new.label(successor)} now builds its old table")
        edit.redefined.add(WHOLE)
        if not after.open:
            edit.not_in_successor = set(before.columns).difference(after.columns)
        if before.open or after.open:
            edit.doubt = f"{self._new.label(successor)} now builds its old table, and their columns are not all known"

    def _settings(self, id_: str, edit: Edit) -> None:
        before, after = self._old.nodes[id_].config, self._new.nodes[id_].config
        if before.materialized != after.materialized:
            is_edited = self._places.differs(id_, "materialized")
            if is_edited and after.materialized != "ephemeral":
                edit.edits.append(f"materialized as {after.materialized}, not {before.materialized}")
            if is_edited and {before.materialized, after.materialized} - _HOLD_THE_QUERY:
                edit.changed.add(WHOLE)
        elif (was := before.row_settings) != (now := after.row_settings):
            names = sorted(name for name in was | now if was.get(name) != now.get(name))
            edit.touch_all(f"its {listed(names)} changed")
        if [hook.split() for hook in before.row_hooks] != [hook.split() for hook in after.row_hooks]:
            edit.touch_all("its hooks changed")
        if self._old.raw[id_].get("columns") != self._new.raw[id_].get("columns"):
            self._types(id_, edit)

    def _types(self, id_: str, edit: Edit) -> None:
        before, after = self._old.details(id_), self._new.details(id_)
        if not (before.is_enforced and after.is_enforced):
            return
        for name, column in after.declared.items():
            if (was := before.declared.get(name)) and was.data_type.lower() != column.data_type.lower():
                edit.edits.append(f"{name} is {column.data_type}, not {was.data_type}")
                edit.changed.add(name)

    def _seed(self, id_: str, edit: Edit) -> None:
        if self._old.nodes[id_].checksum != self._new.nodes[id_].checksum:
            edit.touch_all("its file changed")
            self._names(id_, edit, Outline())
        elif any(self._places.differs(id_, setting) for setting in _LOADING):
            edit.touch_all("how its file is loaded changed")
        else:
            return
        edit.redefined.add(WHOLE)  # dbt infers the types from the values

    def _query(self, id_: str, edit: Edit, inputs_reshaped: bool) -> None:
        sql = self._code.sql(id_)
        is_known = bool(sql.old and sql.new)
        if sql.is_edited and is_known and sql.old == sql.new and not self._code.differs_unseen(id_):
            sql = sql._replace(is_edited=False)  # such as a tag in its config
        if not sql.is_edited:
            if is_known and sql.old != sql.new:
                self._names(id_, edit, Outline(), is_edited=False)
            elif inputs_reshaped and self._columns.starred(self._new, id_):
                self._names(id_, edit, Outline(), is_edited=False)
                edit.removed, edit.certain = set(), True  # it loses just what its inputs do, which `Reach` hands on
            return
        # An outline also tells whether a missing column was renamed, or is under a star.
        missing = set(self._columns.of(self._old, id_).columns).difference(self._columns.of(self._new, id_).columns)
        is_outlined = is_known and (missing or self._columns.affords(id_))
        before, after = self._columns.outlines(id_) if is_outlined else (Outline(), Outline())
        self._names(id_, edit, before)
        macros = self._code.edited_macros(id_)
        cause = f"the macro {listed(macros)} changed" if macros else "its code changed"
        is_opaque = before.rows is None or after.rows is None or self._code.differs_unseen(id_)
        edit.redefined |= {WHOLE} if is_opaque else _differing(before, after)
        if is_opaque:
            edit.touch_all(cause)
        elif before.rows != after.rows:
            edit.touch_all(f"{cause}, and may pick other rows")
        elif (changed := _differing(before, after)) or edit.reshapes:
            edit.edits.append(cause)
            edit.changed |= changed
            if self.decides_rows(id_, changed):
                edit.changed.add(WHOLE)
        added = {after.columns.get(column_key(name)): name for name in sorted(edit.added)}
        digests = ((name, before.columns.get(column_key(name))) for name in sorted(edit.removed))
        edit.renamed = {name: added[digest] for name, digest in digests if digest and digest in added}

    def decides_rows(self, id_: str, columns: set[str]) -> bool:
        """Whether other values in these columns lead a merge or a snapshot to keep other rows."""
        node = self._new.nodes[id_]
        return bool(columns) and (
            node.resource_type == "snapshot" or bool(named_in(str([*node.config.row_settings.values()]), columns))
        )

    def _names(self, id_: str, edit: Edit, outline: Outline, is_edited: bool = True) -> None:
        before, after = self._columns.of(self._old, id_), self._columns.of(self._new, id_)
        had = {*before.columns, *(self._old.details(id_).declared.keys() - before.excluded if before.open else ())}
        missing = had.difference(after.columns)
        edit.added = set(after.columns) - had if before.open <= after.open else set()
        edit.certain = not self._code.asks_warehouse(id_)
        if not after.open:
            edit.removed = missing
            edit.kept = list(after.columns) if before.open else None
        elif id_ in after.open:
            codes = self._old.nodes[id_].raw_code, self._new.nodes[id_].raw_code
            edit.removed, edit.certain = named_in(codes[0], missing) - named_in(codes[1], missing), False
        else:
            # A star over a table of unknown columns has those that were plainly copied from it.
            starred = self._columns.starred(self._new, id_)
            copied = {name for name, one in outline.copies.items() if one.column == name and one.dataset in starred}
            unsure = missing.intersection(before.columns) - copied - after.excluded
            excluded = after.excluded - before.excluded - set(after.columns)
            edit.removed = unsure | (excluded if before.open else excluded & had)
            edit.certain &= not unsure
        if is_edited and id_ in before.open | after.open:
            edit.doubt = self._why_unknown(id_, self._new if id_ in after.open else self._old)
        elif is_edited and (dropped := before.open - after.open):
            names = sorted(self._old.label(one) if one in self._old.nodes else one for one in dropped)
            edit.doubt = f"it no longer takes every column of {listed(names)}, and those are not known"
        elif is_edited and self._code.asks_warehouse(id_):
            edit.doubt = "its SQL is made from what the warehouse held when it was compiled"

    def _why_unknown(self, id_: str, side: Side) -> str:
        node, which = side.nodes[id_], "old" if side is self._old else "new"
        if node.resource_type == "seed":
            return f"a manifest does not list a seed's columns, and its {which} file was not found"
        if node.language != "sql":
            return "it is a Python model with no enforced contract"
        if not getattr(self._code.sql(id_), which):
            return f"the {which} manifest has no compiled SQL for it; run dbt compile"
        return f"the columns of its {which} SQL cannot be told"


def _differing(before: Outline, after: Outline) -> set[str]:
    """A column that only one of them lists may be under a star in the other."""
    return {name for name, digest in before.columns.items() if after.columns.get(name, digest) != digest}
