"""The columns that a query reads, and what each one feeds. In any doubt there is no answer."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlglot
from sqlglot import exp

from qss.model.columns import WHOLE, Maps, column_map
from qss.model.limits import MAX_SQL

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # it warns of each statement that it cannot parse

Schema = Callable[[str], Sequence[str] | None]
"""A table's columns, if they are known."""

_Sources = frozenset[tuple[str, str]]
"""Tables' columns."""

_KNOWN = {one.value for one in sqlglot.Dialects}
_DIALECTS = {"sqlserver": "tsql", "synapse": "tsql", "glue": "spark"}
"""dbt's adapters that sqlglot knows by another name."""
_NOTHING: _Sources = frozenset()
_CLAUSES_ABOUT_ROWS = {
    "where",
    "group",
    "having",
    "qualify",
    "order",
    "sort",
    "cluster",
    "distribute",
    "limit",
    "offset",
}
_OTHER_CLAUSES = {"expressions", "from_", "joins", "with_", "distinct", "windows", "hint"}
_OPAQUE = (
    exp.Anonymous,
    exp.AnonymousAggFunc,
    exp.Columns,
    exp.Star,
    exp.PositionalColumn,
    exp.QueryTransform,
    exp.DynamicIdentifier,
    exp.Parameter,
    exp.Placeholder,
    exp.Lambda,  # as which `json -> 'key'` is parsed inside a call
)
_MAKES_ROWS = (exp.UDTF, exp.GenerateSeries, exp.Inline)
_TIME_UNIT = re.compile(r"(iso_?)?(year|quarter|month|week|day|hour|minute|(milli|micro|nano)?second)s?", re.IGNORECASE)


class Reading(NamedTuple):
    maps: Maps
    """By table, as the query spells it, in lower case."""
    columns: list[str]
    """Of its result; WHOLE for one whose name is not known."""
    fan_out: dict[tuple[str, str], int]
    """For each table's column that bears on no rows, how many of the result's it feeds."""


class _Doubt(Exception):
    pass


@dataclass
class _Relation:
    columns: list[tuple[str, _Sources]] = field(default_factory=list)
    open: list[str] = field(default_factory=list)
    """Tables whose columns it also has, whatever they are."""
    rows: _Sources = _NOTHING
    """What decides which rows it has."""

    def sources_of(self, name: str) -> _Sources:
        named = (sources for column, sources in self.columns if column == name)
        return _NOTHING.union(*named, [(table, name) for table in self.open])

    def everything(self) -> _Sources:
        if self.open:
            raise _Doubt
        return self.rows.union(*(sources for _, sources in self.columns))


_Scope = list[tuple[str, _Relation]]


def read_sql(sql: str, dialect: str, schema: Schema = lambda _: None) -> Reading | None:
    """One query, or one statement that stores a query's result."""
    try:
        if len(sql) > MAX_SQL:
            raise _Doubt
        (statement,) = filter(None, sqlglot.parse(sql, _DIALECTS.get(dialect, dialect if dialect in _KNOWN else None)))
        reader = _Reader(schema)
        result = reader.statement(statement)
        result.everything()
    except (_Doubt, sqlglot.errors.SqlglotError, ValueError, RecursionError):
        return None
    pairs = defaultdict(list)
    fan_out: dict[tuple[str, str], int] = defaultdict(int)
    for target, sources in [*result.columns, (WHOLE, result.rows)]:
        for table, column in sources:
            pairs[table].append((column, target))
            fan_out[table, column] += 1
    maps = {table: column_map(pairs[table], complete=True) for table in reader.tables}
    narrow = {source: count for source, count in fan_out.items() if source not in result.rows}
    return Reading(maps, [name for name, _ in result.columns], narrow)


class _Reader:
    """Where a name could belong to several tables, it is given to each: one too many costs nothing."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self.tables: set[str] = set()

    def statement(self, statement: exp.Expr) -> _Relation:
        if not isinstance(statement, exp.Create | exp.Insert):
            return self._query(statement, {}, [])
        if statement.args.get("conflict") or statement.args.get("where"):
            raise _Doubt
        result = self._query(statement.expression, self._with(statement, {}, []), [])
        listed = statement.this.expressions if isinstance(statement.this, exp.Schema) else []
        if listed or isinstance(statement, exp.Insert):  # by position, and not by the query's names
            names = [one.name.lower() for one in listed]
            return _renamed(result, names if len(names) == len(result.columns) else [WHOLE] * len(result.columns))
        return result

    def _with(self, node: exp.Expr, ctes: dict[str, _Relation], outer: _Scope) -> dict[str, _Relation]:
        if (clause := node.args.get("with_")) is None:
            return ctes
        if clause.args.get("recursive"):
            raise _Doubt
        ctes = dict(ctes)
        for cte in clause.expressions:
            read = {table.name.lower() for table in cte.find_all(exp.Table) if not table.db}
            if cte.alias.lower() in read and isinstance(cte.this, exp.SetOperation):
                raise _Doubt  # some dialects recurse without the keyword
            ctes[cte.alias.lower()] = _renamed(self._query(cte.this, ctes, outer), cte.alias_column_names)
        return ctes

    def _query(self, query: exp.Expr | None, ctes: dict[str, _Relation], outer: _Scope) -> _Relation:
        if isinstance(query, exp.Select):
            return self._select(query, self._with(query, ctes, outer), outer)
        if not isinstance(query, exp.Subquery | exp.SetOperation):
            raise _Doubt
        given = {name for name, value in query.args.items() if value}
        if given - {"this", "expression", "alias", "with_", "distinct", "order", "limit", "offset"}:
            raise _Doubt
        ctes = self._with(query, ctes, outer)
        result = self._query(query.this, ctes, outer)
        if isinstance(query, exp.SetOperation):
            other = self._query(query.expression, ctes, outer)
            if result.open or other.open:
                raise _Doubt
            columns = [(name, a | b) for (name, a), (_, b) in zip(result.columns, other.columns, strict=True)]
            result = _Relation(columns, rows=result.rows | other.rows)
        only_appends = isinstance(query, exp.Subquery | exp.Union) and not given & {"distinct", "limit", "offset"}
        return result if only_appends else _Relation(result.columns, rows=result.everything())

    def _select(self, select: exp.Select, ctes: dict[str, _Relation], outer: _Scope) -> _Relation:
        clauses = {name: value for name, value in select.args.items() if value}
        if clauses.keys() - _CLAUSES_ABOUT_ROWS - _OTHER_CLAUSES:
            raise _Doubt
        joins = clauses.get("joins", [])
        tables = [clause.this for clause in (clauses.get("from_"), *joins) if clause]
        own: _Scope = []
        for table in tables:
            own.append(
                (table.alias_or_name.lower(), self._table(table, ctes, [*own, *outer] if _generates(table) else outer))
            )
        result = _Relation(rows=_NOTHING.union(*(relation.rows for _, relation in own)))
        scope = [*own, *outer, ("", aliases := _Relation())]  # a later expression may use an earlier one's name
        windows = self._sources(clauses.get("windows", []), scope, ctes)
        for one in select.expressions:
            if one.is_star and not isinstance(one, exp.Subquery):
                for relation in _starred(one, own):
                    result.columns += relation.columns
                    result.open += relation.open
            else:
                name = one.alias_or_name.lower() if isinstance(one, exp.Alias | exp.Column) else WHOLE
                result.columns.append((name, self._sources([one], scope, ctes) | windows))
                aliases.columns += result.columns[-1:] * isinstance(one, exp.Alias)

        about_rows = [clauses[name] for name in clauses.keys() & _CLAUSES_ABOUT_ROWS]
        about_rows += [one for one in select.expressions if one.find(*_MAKES_ROWS)]
        if clauses.keys() & {"qualify", "order"}:
            result.rows |= windows
        for join in joins:
            if join.args.get("method"):  # natural, as of, positional
                raise _Doubt
            about_rows += filter(None, [join.args.get("on"), join.args.get("match_condition")])
            about_rows += [exp.column(name.name) for name in join.args.get("using") or ()]
        result.rows |= self._sources(about_rows, scope, ctes) | _by_position(select, result)
        if "distinct" in clauses:
            result.rows = result.everything() | self._sources([clauses["distinct"]], scope, ctes)
        return result

    def _table(self, table: exp.Expr, ctes: dict[str, _Relation], outer: _Scope) -> _Relation:
        if _generates(table):
            arguments = [table.this] if isinstance(table, exp.Table) else table.expressions
            sources = self._sources(arguments, outer, ctes)
            return _Relation([(name.lower(), sources) for name in table.alias_column_names], rows=sources)
        if isinstance(table, exp.Subquery):
            relation = self._query(table, ctes, outer)
        elif (
            not isinstance(table, exp.Table)
            or not isinstance(table.this, exp.Identifier)
            or any(table.args.get(name) for name in ("pivots", "joins", "laterals"))
            or (table.db and table.parts[0].name.lower() in dict(outer))  # an outer row's array
        ):
            raise _Doubt
        elif (name := ".".join(part.name for part in table.parts).lower()) in ctes:
            relation = ctes[name]
        else:
            self.tables.add(name)
            known = [(column, frozenset([(name, column)])) for column in self._schema(name) or ()]
            relation = _Relation(known) if known else _Relation(open=[name])
        return _renamed(relation, table.alias_column_names)

    def _sources(self, expressions: Iterable[exp.Expr], scope: _Scope, ctes: dict[str, _Relation]) -> _Sources:
        found, waiting = set[tuple[str, str]](), list(expressions)
        while waiting:
            node = waiting.pop()
            if isinstance(node, exp.Column):
                found |= _resolve(node, scope)
            elif isinstance(node, exp.Query):
                inner = self._query(node, ctes, scope)
                found |= inner.rows if isinstance(node.parent, exp.Exists) else inner.everything()
            elif _is_opaque(node):
                raise _Doubt
            elif not (isinstance(node, exp.Count) and isinstance(node.this, exp.Star)):
                waiting += node.iter_expressions()
        return frozenset(found)


def _is_opaque(node: exp.Expr) -> bool:
    """It may read columns that the tree does not show."""
    if node.arg_key == "unit":  # a column in this place is parsed as a keyword
        return not _TIME_UNIT.fullmatch(node.name)
    return isinstance(node, _OPAQUE) or (isinstance(node, exp.Dot) and isinstance(node.expression, exp.Func))


def _generates(table: exp.Expr) -> bool:
    """Rows that come from its arguments alone, under names that the query gives."""
    makes_rows = isinstance(table, exp.Values | exp.Unnest) or isinstance(table.this, exp.GenerateSeries)
    return makes_rows and bool(table.alias_column_names)


def _resolve(column: exp.Column, scope: _Scope) -> _Sources:
    """`a.b` is a table's column, or a column's field."""
    parts = [part.name.lower() for part in column.parts]
    aliases = {alias for alias, _ in scope}
    # A table's own name stands for its whole row.
    is_plain = isinstance(column.this, exp.Identifier) and isinstance(column.this.this, str)
    if not is_plain or (len(parts) == 1 and parts[0] in aliases):
        raise _Doubt
    at = next((at for at, part in enumerate(parts[:-1]) if part in aliases), None)
    name = parts[0] if at is None else parts[at + 1]
    relations = [relation for alias, relation in scope if at is None or alias == parts[at]]
    if not any(relation.open or name in dict(relation.columns) for relation in relations):
        raise _Doubt  # then the schema is not the whole truth
    return _NOTHING.union(*(relation.sources_of(name) for relation in relations))


def _starred(star: exp.Expr, own: _Scope) -> list[_Relation]:
    table = star.table.lower() if isinstance(star, exp.Column) else None
    relations = [relation for alias, relation in own if table in (None, alias)]
    plain = star.this if table else star
    # After USING the shared columns come first, and once.
    select = star.find_ancestor(exp.Select)
    reordered = table is None and select and any(join.args.get("using") for join in select.args.get("joins") or ())
    if not relations or reordered or not isinstance(plain, exp.Star) or any(plain.args.values()):
        raise _Doubt
    return relations


def _by_position(select: exp.Select, result: _Relation) -> _Sources:
    """For `GROUP BY 1`, `ORDER BY 2` and `GROUP BY ALL`."""
    group, order = select.args.get("group"), select.args.get("order")
    limit = select.args.get("limit")
    if (limit and limit.expressions) or (order and any(one.name.lower() == "all" for one in order.expressions)):
        raise _Doubt
    positions = [int(number.name) - 1 for number in _numbers(group, order)]
    if group and group.args.get("all"):
        positions += [at for at, one in enumerate(select.expressions) if not isinstance(one.unalias(), exp.AggFunc)]
    if positions and (any(one.is_star for one in select.expressions) or max(positions) >= len(result.columns)):
        raise _Doubt
    return _NOTHING.union(*(result.columns[at][1] for at in positions))


def _numbers(*clauses: exp.Expr | None) -> Iterator[exp.Literal]:
    holders = (exp.Group, exp.Ordered, exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple, exp.Paren)
    for clause in filter(None, clauses):
        yield from (one for one in clause.find_all(exp.Literal) if one.is_int and isinstance(one.parent, holders))


def _renamed(relation: _Relation, names: Sequence[str]) -> _Relation:
    if not names:
        return relation
    relation.everything()
    columns = [(name.lower(), sources) for name, (_, sources) in zip(names, relation.columns, strict=True)]
    return _Relation(columns, rows=relation.rows)
