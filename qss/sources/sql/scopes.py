"""What a name in a query may mean.

Engines disagree on whether a column, an alias or an outer query wins. So nothing wins here: a name reads everything
that it could mean. One column too many holds a job needlessly; one too few lets bad data through.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from sqlglot import exp

from qss.sources.sql.budget import Budget, Unproven
from qss.sources.sql.constructs import ROW_FUNCTIONS, TIME_UNITS
from qss.sources.sql.dialects import Dialect
from qss.sources.sql.relations import Relation, Source, Value

Tables = tuple[tuple[str, Relation], ...]
"""The tables in scope, each with its qualifier. A select list's aliases are a table with no name."""


@dataclass(frozen=True)
class Scope:
    dialect: Dialect
    budget: Budget
    tables: Tables = ()
    ctes: dict[str, tuple[exp.Identifier, Relation | None]] = field(default_factory=dict)
    """The CTEs in scope, by name in lower case, with None for one that is not defined yet."""
    subqueries: tuple[tuple[frozenset[Relation], Value], ...] = ()
    """For each subquery that this is within: the tables outside it, and what it reads of them."""

    def with_tables(self, tables: Tables) -> "Scope":
        return replace(self, tables=(*tables, *self.tables))

    def in_subquery(self, correlated: Value) -> "Scope":
        """The scope inside a subquery. What it reads from outside is noted in `correlated`: engines join on that."""
        self.budget.spend(len(self.tables))
        outside = frozenset(table for _, table in self.tables)
        return replace(self, subqueries=(*self.subqueries, (outside, correlated)))

    def with_cte(self, name: exp.Identifier, relation: Relation | None) -> "Scope":
        self.budget.spend(len(self.ctes) // 10)
        return replace(self, ctes=self.ctes | {name.name.lower(): (name, relation)})

    def cte(self, name: exp.Identifier) -> Relation | None:
        if name.name.lower() not in self.ctes:
            return None
        defined, relation = self.ctes[name.name.lower()]
        if relation is None:
            raise Unproven(f"{name.name} is a table in some engines, and a recursive or later CTE in others")
        if self.dialect.spelling(defined) != self.dialect.spelling(name):
            raise Unproven(f"{name.name} differs from a CTE only in case")
        return relation

    def called(self, name: str) -> list[Relation]:
        self.budget.spend(len(self.tables) // 10)
        return [relation for alias, relation in self.tables if alias == name]

    def resolve(self, column: exp.Column, defining: Value) -> list[Value | Source]:
        """What a column reference may read. `defining` is the value that it is part of."""
        *qualifiers, name = parts = [part.name.lower() for part in column.parts]
        if name == "*" or _is_special(column, name):
            raise Unproven(f"{name} may read a whole row")
        found: list[Value | Source] = []
        if tables := [(table, parts[at + 1]) for at, part in enumerate(qualifiers) for table in self.called(part)]:
            for table, its_column in tables:
                found += self._read(table, table.named(its_column))
            if self.dialect.dotted_fields:
                found += self.anywhere(parts[0])
        else:
            for part in parts:  # a column and its fields, or a qualifier that only the engine knows
                found += self.anywhere(part)
            for table in self.called(name):  # a table's name stands for its whole row
                found += self._read(table, table.values())
        is_unit = name in TIME_UNITS and isinstance(column.parent, exp.Anonymous) and self.dialect.bare_units
        if not is_unit and all(one is defining for one in found):
            raise Unproven(f"no table has {name}, so a schema is not the whole truth")
        return found

    def anywhere(self, name: str) -> list[Value | Source]:
        return [one for _, table in self.tables for one in self._read(table, table.named(name))]

    def _read(self, table: Relation, columns: Iterable[Value | Source]) -> list[Value | Source]:
        found = list(columns)
        self.budget.spend((1 + len(found)) * (1 + len(self.subqueries) // 4))
        for outside, correlated in self.subqueries:
            if table in outside:
                correlated.inputs += found
        return found


def _is_special(column: exp.Column, name: str) -> bool:
    """Whether an engine gives this name a meaning of its own, where sqlglot sees a column."""
    if column.table:
        return name in ROW_FUNCTIONS
    return (name == "all" and not column.this.quoted) or name.startswith("unnamed_subquery")
