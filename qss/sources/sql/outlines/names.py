"""The tables and columns that a part of a query can name, each with the digest of how it is made."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sqlglot import exp

from qss.model.columns import WHOLE
from qss.sources.sql.budget import Budget, Unproven
from qss.sources.sql.constructs import ROW_FUNCTIONS, TIME_UNITS
from qss.sources.sql.relations import Source
from qss.sources.sql_text import text_digest

_CONSTANTS = ("current_", "session_user", "localtime", "sysdate", "systimestamp", "rownum")
"""How the names begin that look like columns, and may be functions without brackets."""


class Column(NamedTuple):
    digest: str
    copy_of: Source | None = None

    def called(self, name: str) -> "Column":
        """The column of this name, where this stands for all that are not listed."""
        return Column(self.digest + name, self.copy_of and (self.copy_of[0], name))


@dataclass
class Rows:
    """A table, or the result of a query."""

    digest: str
    """Of all that decides which rows it has."""
    columns: list[tuple[str, Column]] = field(default_factory=list)
    """By name. One that the engine names by rules of its own is called WHOLE."""
    unlisted: list[Column] = field(default_factory=list)
    """One for each table whose columns it also has, whatever they are."""
    one_for_each_of: str | None = None
    """The stored table for each of whose rows it has exactly one."""

    def __post_init__(self) -> None:
        self._by_name: dict[str, list[Column]] = defaultdict(list)
        for name, column in self.columns:
            self._by_name[name].append(column)

    def add(self, name: str, column: Column) -> None:
        self.columns.append((name, column))
        self._by_name[name].append(column)

    def named(self, name: str) -> list[Column]:
        """Every column that could have this name."""
        listed = [*self._by_name.get(name, ()), *self._by_name.get(WHOLE, ())]
        return [*listed, *(one.called(name) for one in self.unlisted)]

    def lists(self, name: str) -> bool:
        return name in self._by_name

    def names(self) -> list[str]:
        if self.unlisted:
            raise Unproven("the number of columns is not known")
        return [name for name, _ in self.columns]

    def renamed(self, names: Sequence[str]) -> "Rows":
        if not names:
            return self
        if len(names) != len(self.names()):
            raise Unproven("only some columns are renamed")
        return replace(self, columns=[(name.lower(), one) for name, (_, one) in zip(names, self.columns, strict=True)])

    def seen_as(self, prefix: str, copies: bool) -> "Rows":
        """The table at one place in a query. The prefix tells its columns from those of the same table elsewhere."""

        def seen(column: Column) -> Column:
            return Column(prefix + column.digest, column.copy_of if copies else None)

        columns = [(name, seen(one)) for name, one in self.columns]
        return replace(self, columns=columns, unlisted=[*map(seen, self.unlisted)])

    def everything(self) -> str:
        """The digest of all its columns."""
        return text_digest(*(one.digest for _, one in self.columns), *(one.digest for one in self.unlisted))


Tables = Sequence[tuple[str, Rows]]
"""By alias. A select list's aliases are a table with no name."""


@dataclass(frozen=True)
class Names:
    budget: Budget
    levels: tuple[Tables, ...] = ()
    """The tables of this query, and then those of each query around it."""
    ctes: Mapping[str, Rows | None] = field(default_factory=dict)
    """None for one that is not defined yet."""

    def within(self, tables: Tables) -> "Names":
        return replace(self, levels=(tables, *self.levels))

    def with_cte(self, name: str, rows: Rows | None) -> "Names":
        self.budget.spend(len(self.ctes) // 10)
        return replace(self, ctes={**self.ctes, name.lower(): rows})

    def cte(self, name: str) -> Rows | None:
        if name.lower() in self.ctes and self.ctes[name.lower()] is None:
            raise Unproven(f"{name} is a table in some engines, and a recursive or later CTE in others")
        return self.ctes.get(name.lower())

    def may_be_a_row(self, name: str, is_quoted: bool) -> bool:
        """Whether the first part of a table's name may be an earlier table of the query, or a column of one."""
        tables = [one for level in self.levels for one in level]
        return any(alias == name or (not is_quoted and table.lists(name)) for alias, table in tables)

    def column(self, reference: exp.Column) -> Column:
        """What a reference reads. It is a copy only if it can mean one column and nothing else."""
        *qualifiers, name = parts = [part.name.lower() for part in reference.parts]
        if name == "*" or name in (ROW_FUNCTIONS if qualifiers else ("all",)):
            raise Unproven(f"{name} may read a whole row")
        tables = [("^" * depth, alias, table) for depth, level in enumerate(self.levels) for alias, table in level]
        if named := [(up, table) for up, alias, table in tables if qualifiers and alias == qualifiers[-1]]:
            found, is_plain = [(up, one) for up, table in named for one in table.named(name)], len(qualifiers) == 1
        else:  # a column and its fields, or a table's whole row
            found = [(up, one) for part in parts for up, _, table in tables for one in table.named(part)]
            found += [(up, self._row(table)) for up, alias, table in tables if alias in parts]
            is_plain = not qualifiers
        if not found and name not in TIME_UNITS:  # the engine has renamed a column, or a schema is out of date
            found, is_plain = [(up, self._row(table)) for up, _, table in tables], False
        self.budget.spend(len(tables) + len(found))
        meant = list(dict.fromkeys(Column(up + one.digest, one.copy_of) for up, one in found))
        if is_plain and len(meant) == 1:
            return Column(meant[0].digest) if name.startswith(_CONSTANTS) and not qualifiers else meant[0]
        said = [name] if is_plain else parts
        return Column(text_digest(*said, *(one.digest for one in meant)))

    def expand(self, item: exp.Expr, tables: Tables, result: Rows) -> list[str]:
        """Add a star's columns to a result. Returns the names that it leaves out of tables with unlisted columns."""
        star = item.this if isinstance(item, exp.Column) else item
        covered = [table for alias, table in tables if star is item or alias == item.text("table").lower()]
        if not covered or (star is not item and (len(covered) > 1 or item.args.get("db"))):
            raise Unproven("it is not clear what a star covers")
        excepted = star.args.get("except_") or ()
        if any(one.args.get("table") for one in excepted):
            raise Unproven("it is not clear which column is left out")
        left_out = {one.name.lower() for one in excepted}
        for table in covered:
            self.budget.spend(1 + len(table.columns) + len(table.unlisted))
            result.unlisted += table.unlisted
            for name, column in table.columns:
                if name not in left_out:
                    result.add(name, column)
        return sorted(left_out) if any(table.unlisted for table in covered) else []

    def _row(self, table: Rows) -> Column:
        self.budget.spend(len(table.columns) + len(table.unlisted))
        return Column(text_digest(table.everything(), *(name for name, _ in table.columns)))
