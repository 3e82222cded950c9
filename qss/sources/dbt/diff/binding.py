"""The names of a query's columns, and the names in it that its inputs no longer have.

A column map answers neither. It leaves out a column that a CTE selects and nothing uses, though the query fails
without it; and it exists only for SQL whose every function is known, which names do not depend on.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import sqlglot
from sqlglot import exp

from qss.model.limits import MAX_SQL
from qss.sources.sql.constructs import TIME_UNITS
from qss.sources.sql.dialects import DIALECTS
from qss.sources.sql.relations import Source

UNKNOWN = ""
"""In place of a table: a part of the query whose columns cannot be told."""


@dataclass(frozen=True)
class Shape:
    """The columns of a table or of a query, in lower case."""

    columns: tuple[str, ...] = ()
    open: frozenset[str] = frozenset()
    """The tables whose columns it also has, whatever they are."""
    excluded: frozenset[str] = frozenset()
    """The names that it leaves out of those."""
    lost: Mapping[str, Source] = field(default_factory=dict)
    """The columns that it would have but for the change, each with where it was removed."""
    narrowed: frozenset[str] = frozenset()
    """The tables of which it has lost columns whose names are not known."""

    @classmethod
    def of(cls, table: str) -> "Shape":
        return cls(open=frozenset([table]))

    def beside(self, other: "Shape") -> "Shape":
        return Shape(
            self.columns + other.columns,
            self.open | other.open,
            self.excluded | other.excluded,
            {**self.lost, **other.lost},
            self.narrowed | other.narrowed,
        )


_Tables = list[tuple[str, Shape]]
_Ctes = dict[str, Shape]


def parsed(sql: str, adapter: str) -> exp.Expr | None:
    """None unless it is one query."""
    if len(sql) > MAX_SQL:
        return None
    known = DIALECTS[adapter].grammar if adapter in DIALECTS else {"sqlserver": "tsql", "synapse": "tsql"}.get(adapter)
    try:
        grammar = sqlglot.Dialect.get(known or adapter) or sqlglot.Dialect
        (tree,) = filter(None, grammar().parse(sql))
    except Exception:  # on odd input, sqlglot also raises Python's own errors
        return None
    return tree if isinstance(tree, exp.Query) else None


class Binding:
    def __init__(self, tree: exp.Expr, shape_of: Callable[[str], Shape], checks_names: bool = False) -> None:
        self._shape_of, self._checks_names = shape_of, checks_names
        self.missing: dict[Source, bool] = {}
        """The lost columns that the query needs, each with whether no other table can have one of that name."""
        try:
            self.result = self._query(tree, {}, [])
        except RecursionError:
            self.result = Shape.of(UNKNOWN)

    def _query(self, query: exp.Expr, ctes: _Ctes, outer: list[_Tables]) -> Shape:
        clause = query.args.get("with_") or exp.With()
        for cte in clause.expressions:
            itself = {cte.alias.lower(): Shape.of(UNKNOWN)} if clause.args.get("recursive") else {}
            ctes = ctes | {cte.alias.lower(): _renamed(self._query(cte.this, ctes | itself, outer), cte)}
        if isinstance(query, exp.Select):
            return self._select(query, ctes, outer)
        if isinstance(query, exp.SetOperation):
            return self._set_operation(query, ctes, outer)
        if isinstance(query, exp.Subquery) and isinstance(query.this, exp.Query):
            return self._query(query.this, ctes, outer)
        # Such as PIVOT, or joins in brackets. Any name in it may be of any table in it.
        tables = [(one.alias_or_name.lower(), self._stored(one, ctes)) for one in query.find_all(exp.Table)]
        self._read([query], ctes, [tables, *outer])
        return replace(_together(shape for _, shape in tables), columns=(), open=frozenset([UNKNOWN]))

    def _set_operation(self, last: exp.SetOperation, ctes: _Ctes, outer: list[_Tables]) -> Shape:
        chain = [last]  # a loop, since generated SQL joins hundreds of branches
        while isinstance(chain[-1].this, exp.SetOperation) and not chain[-1].this.args.get("with_"):
            chain.append(chain[-1].this)
        result = self._query(chain[-1].this, ctes, outer)
        for operation in reversed(chain):
            branch = self._query(operation.expression, ctes, outer)
            if operation.args.get("by_name"):
                result = result.beside(branch)
            elif len(result.lost) != len(branch.lost):  # branches go by position, so a star needs every column
                is_counted = not (result.open or branch.open)
                if not is_counted or len(result.columns) != len(branch.columns):
                    self.missing |= dict.fromkeys([*result.lost.values(), *branch.lost.values()], is_counted)
        return result

    def _select(self, select: exp.Select, ctes: _Ctes, outer: list[_Tables]) -> Shape:
        tables: _Tables = []
        rest = [value for key, value in select.args.items() if key not in ("with_", "from_", "joins", "laterals")]
        for key in ("from_", "joins", "laterals"):
            for clause in _expressions([select.args.get(key)]):
                table = clause if isinstance(clause, exp.Lateral) else clause.this
                joined = (table.alias_or_name.lower(), self._table(table, ctes, [tables, *outer]))
                for name in clause.args.get("using") or ():
                    for side in (tables, [joined]):
                        self._need(name.name.lower(), [side])
                tables = [*tables, joined]
                rest += [clause.args.get("on"), clause.args.get("match_condition")]
        aliases = {item.alias.lower(): item for item in select.expressions if isinstance(item, exp.Alias)}
        for part in _expressions(rest) if self._checks_names else ():
            # An item may use the alias of another, but not its own.
            named = Shape(tuple(name for name, item in aliases.items() if item is not part))
            self._read([part], ctes, [[*tables, ("", named)], *outer])
        return _together(self._item(item, tables) for item in select.expressions)

    def _table(self, table: exp.Expr, ctes: _Ctes, levels: list[_Tables]) -> Shape:
        if isinstance(table, exp.Table) and isinstance(table.this, exp.Identifier):
            shape = self._stored(table, ctes)
        elif isinstance(table, exp.Subquery | exp.Lateral) and isinstance(
            table.this, exp.Query | exp.Table | exp.Pivot
        ):
            shape = self._query(table.this, ctes, levels)
        else:
            self._read([table], ctes, levels)
            return _renamed(Shape.of(UNKNOWN), table)
        if pivots := table.args.get("pivots"):
            self._read(pivots, ctes, [[(table.alias_or_name.lower(), shape)]])
            return replace(shape, columns=(), open=frozenset([UNKNOWN]))
        return _renamed(shape, table)

    def _stored(self, table: exp.Table, ctes: _Ctes) -> Shape:
        name = ".".join(part.name for part in table.parts).lower()
        return ctes[name] if name in ctes else self._shape_of(name)

    def _item(self, item: exp.Expr, tables: _Tables) -> Shape:
        if not (isinstance(item, exp.Star | exp.Column) and item.is_star):
            if item.find(exp.Columns):
                return replace(_together(shape for _, shape in tables), columns=(), open=frozenset([UNKNOWN]))
            is_several = isinstance(item, exp.Explode | exp.Unnest | exp.Aliases | exp.Dot)
            return Shape.of(UNKNOWN) if is_several else Shape(((item.output_name or item.sql()).lower(),))
        star = item if isinstance(item, exp.Star) else item.this
        covered = [shape for alias, shape in tables if star is item or alias == item.text("table").lower()]
        if not covered or star.args.get("ilike"):
            return Shape.of(UNKNOWN)
        shape, renames = _together(covered), star.args.get("rename") or ()
        for replaced in star.args.get("replace") or ():
            self._need(replaced.alias.lower(), [[("", shape)]])
        left_out = {one.name.lower() for one in (*(star.args.get("except_") or ()), *(one.this for one in renames))}
        columns = (*(name for name in shape.columns if name not in left_out), *(one.alias.lower() for one in renames))
        lost = {name: source for name, source in shape.lost.items() if name not in left_out}
        return replace(shape, columns=columns, lost=lost, excluded=shape.excluded | left_out)

    def _read(self, parts: list[exp.Expr], ctes: _Ctes, levels: list[_Tables]) -> None:
        if not self._checks_names:
            return
        for part in parts:
            for node in part.walk(prune=lambda node: isinstance(node, exp.Select | exp.SetOperation)):
                if isinstance(node, exp.Select | exp.SetOperation):
                    self._query(node, ctes, levels)
                elif isinstance(node, exp.Column):
                    self._read_column([one.name.lower() for one in node.parts], levels)

    def _read_column(self, parts: list[str], levels: list[_Tables]) -> None:
        for at in reversed(range(len(parts) - 1)):
            if named := [one for level in levels for one in level if one[0] == parts[at]]:
                return self._need(parts[at + 1], [named[:1]])
        return self._need(parts[0], levels)  # a column, and perhaps its fields

    def _need(self, name: str, levels: list[_Tables]) -> None:
        for level in levels:
            shapes = [shape for _, shape in level]
            if name == "*" or any(name in shape.columns for shape in shapes):
                return
            is_only = not any(shape.open for shape in shapes if name not in shape.lost)
            if lost := [shape.lost[name] for shape in shapes if name in shape.lost]:
                self.missing[lost[0]] = is_only or self.missing.get(lost[0], False)
                return
            if not is_only or any(alias == name for alias, _ in level):
                return
        narrowed = {table for level in levels[:1] for _, shape in level for table in shape.narrowed}
        for table in narrowed if name not in TIME_UNITS else ():
            self.missing[table, name] = len(narrowed) == 1


def _together(shapes: Iterable[Shape]) -> Shape:
    result = Shape()
    for shape in shapes:
        result = result.beside(shape)
    return result


def _renamed(shape: Shape, table: exp.Expr) -> Shape:
    """With the names that an alias lists, as in `t(a, b)`."""
    names = tuple(name.lower() for name in table.alias_column_names)
    if isinstance(table, exp.Values) and names:
        return Shape(names)
    return replace(shape, columns=names + shape.columns[len(names) :]) if names else shape


def _expressions(values: Iterable[object]) -> list[exp.Expr]:
    every = (one for value in values for one in (value if isinstance(value, list) else [value]))
    return [one for one in every if isinstance(one, exp.Expr)]
