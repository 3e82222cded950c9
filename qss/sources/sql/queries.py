"""Follow columns through a statement whose constructs are all listed."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp

from qss.model.columns import WHOLE
from qss.sources.sql.budget import Unproven
from qss.sources.sql.expressions import Expressions
from qss.sources.sql.relations import Relation, Value
from qss.sources.sql.scopes import Scope, Tables
from qss.sources.sql.select_lists import select_list

Schema = Callable[[str], Sequence[str] | None]
"""A table's columns, if they are known."""


class Reader:
    """Turns each query into a Relation, and notes the tables that they read."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self.tables: set[str] = set()

    def statement(self, statement: exp.Expr, scope: Scope) -> Relation:
        if not isinstance(statement, exp.Create | exp.Insert):
            return self.query(statement, scope)
        result = self.query(statement.expression, self._with(statement, scope))
        listed = [one.name for one in statement.this.expressions]
        if not listed and isinstance(statement, exp.Create):
            return result
        values = result.by_position()
        if partition := statement.this.find(exp.Partition):
            # The last columns choose the partitions that are replaced.
            dynamic = sum(not isinstance(one, exp.EQ) for one in partition.expressions)
            result = replace(result, rows=Value([result.rows, *values[::-1][:dynamic]]))
        return result.renamed(listed if len(listed) == len(values) else [WHOLE] * len(values))

    def query(self, query: exp.Expr | None, scope: Scope) -> Relation:
        if isinstance(query, exp.Select):
            return self._select(query, self._with(query, scope))
        if isinstance(query, exp.SetOperation):
            return self._set_operation(query, self._with(query, scope))
        if isinstance(query, exp.Subquery):
            return self.query(query.this, scope)
        if isinstance(query, exp.Values):
            return self._generated(query, scope)
        raise Unproven("not a query")

    def _with(self, node: exp.Expr, scope: Scope) -> Scope:
        ctes = clause.expressions if (clause := node.args.get("with_")) else []
        for cte in ctes:
            scope = scope.with_cte(cte.args["alias"].this, None)
        for cte in ctes:
            scope = scope.with_cte(cte.args["alias"].this, self.query(cte.this, scope).renamed(cte.alias_column_names))
        return scope

    def _set_operation(self, last: exp.SetOperation, scope: Scope) -> Relation:
        chain = [last]  # a loop, since generated SQL joins hundreds of branches
        while isinstance(chain[-1].this, exp.SetOperation) and not chain[-1].this.args.get("with_"):
            chain.append(chain[-1].this)
        result = self.query(chain[-1].this, scope)
        for operation in reversed(chain):
            result = _combined(operation, result, self.query(operation.expression, scope), scope)
            scope.budget.spend(len(result.columns))
        return result

    def _select(self, select: exp.Select, outer: Scope) -> Relation:
        joins = select.args.get("joins") or []
        own = self._from(select, outer)
        result, aliases, items = select_list(select, own, outer)
        scope = outer.with_tables((*own, ("", aliases)))
        expressions = Expressions(scope, self.query, result)
        for item, value in items:
            expressions.read(item, value)
        for window in select.args.get("windows") or ():
            expressions.read(window, expressions.named_windows)

        conditions = [select.args.get(name) for name in ("where", "having", "qualify", "limit", "offset")]
        conditions += [join.args.get("on") for join in joins]
        conditions += [exp.column(name.name) for join in joins for name in join.args.get("using") or ()]
        if group := select.args.get("group"):
            # What is selected outside an aggregate is a key, however GROUP BY says so: by name, position or ALL.
            result.rows.inputs += expressions.unaggregated.inputs
            result.rows.inputs += result.values() if select.is_star else ()
            conditions.append(group)
        for condition in filter(None, conditions):
            expressions.read(condition, result.rows)

        # ORDER BY counts even with no LIMIT: whatever reads these rows may keep their order.
        keys = [one.this for one in order.expressions] if (order := select.args.get("order")) else []
        distinct = select.args.get("distinct")
        if distinct and distinct.args.get("on"):
            keys += distinct.args["on"].expressions
        elif distinct:
            result.rows.inputs += result.values()
        self._sort(keys, result, scope.with_tables((("", Relation(result.columns)),)), expressions.named_windows)
        if _is_cut(select, outer) or (distinct and distinct.args.get("on")):
            result.rows.inputs.append(result.order)
        return result

    def _sort(self, keys: list[exp.Expr], result: Relation, scope: Scope, named_windows: Value) -> None:
        expressions = Expressions(scope, self.query, result)
        expressions.named_windows = named_windows
        by_position: list[Value] = []
        for key in keys:
            if isinstance(key, exp.Literal) and key.is_int:
                by_position = by_position or result.by_position()
                result.rows.inputs.append(_at_position(by_position, int(key.name)))
            elif key.find(exp.Column, exp.Anonymous):
                expressions.read(key, result.rows)
            else:
                raise Unproven("engines differ on which constants are positions")

    def _from(self, select: exp.Select, outer: Scope) -> Tables:
        clauses = [select.args.get("from_"), *(select.args.get("joins") or ()), *(select.args.get("laterals") or ())]
        own: Tables = ()
        for clause in filter(None, clauses):
            table = clause if isinstance(clause, exp.Lateral) else clause.this
            relation = self._table(table, outer, outer.with_tables(own))
            outer.budget.spend(len(own) + len(relation.columns))
            own += ((table.alias_or_name.lower(), relation),)
        return own

    def _table(self, table: exp.Expr, outer: Scope, lateral: Scope) -> Relation:
        """One item of a FROM clause. `lateral` also has the items before it."""
        if isinstance(table, exp.Values) or isinstance(table.this, exp.Anonymous | exp.XMLTable):
            return self._generated(table, lateral)
        if isinstance(table, exp.Lateral | exp.Subquery):
            sees_before = isinstance(table, exp.Lateral) or outer.dialect.implicit_lateral
            relation = self.query(table.this, lateral.in_subquery(Value()) if sees_before else outer)
        elif isinstance(table, exp.Table) and isinstance(table.this, exp.Identifier):
            relation = (None if table.db else outer.cte(table.this)) or self._stored(table, lateral)
        else:
            raise Unproven("not a table")
        return relation.renamed(table.alias_column_names)

    def _stored(self, table: exp.Table, scope: Scope) -> Relation:
        first, *rest = table.parts
        may_be_column = scope.dialect.array_paths and scope.tables and not first.args.get("quoted")
        if rest and (may_be_column or scope.called(first.name.lower())):
            raise Unproven(f"{table.name} may be an array in another table's row")
        self.tables.add(name := ".".join(part.name for part in table.parts).lower())
        columns = [(column, Value([(name, column)])) for column in self._schema(name) or ()]
        return Relation(columns) if columns else Relation(open=frozenset([name]))

    def _generated(self, table: exp.Expr, scope: Scope) -> Relation:
        """VALUES, or a function's rows. All that they are made from counts as deciding the rows."""
        result, names = Relation(), table.alias_column_names
        if isinstance(table.this, exp.Anonymous) and table.this.name not in scope.dialect.table_functions:
            raise Unproven(f"{table.this.name} is not known to make rows")
        Expressions(scope, self.query, result).read(table, result.rows)
        result.counted = isinstance(table, exp.Values) and len(names) == len(table.expressions[0].expressions)
        result.columns = [(name.lower(), result.rows) for name in (names if result.counted else [*names, WHOLE])]
        return result


def _combined(operation: exp.SetOperation, left: Relation, right: Relation, scope: Scope) -> Relation:
    if len(left.by_position()) != len(right.by_position()):
        raise Unproven("the branches differ in width")
    columns = [(name, Value([one, other])) for (name, one), other in zip(left.columns, right.values(), strict=True)]
    result = Relation(columns, rows=Value([left.rows, right.rows]), order=Value([left.order, right.order]))
    order, limit, offset = (operation.args.get(name) for name in ("order", "limit", "offset"))
    for clause in filter(None, (order, limit, offset)):
        names = {".".join(part.name for part in one.parts).lower() for one in clause.find_all(exp.Column)}
        if clause.find(exp.Query) or names - dict(columns).keys():
            raise Unproven("a set operation is sorted or cut by something that it does not return")
    if _is_cut(operation, scope) or order or operation.args.get("distinct") or not isinstance(operation, exp.Union):
        result.rows.inputs += [*result.values(), result.order]
    return result


def _is_cut(query: exp.Query, scope: Scope) -> bool:
    """Whether it has a LIMIT or an OFFSET."""
    cut = bool(query.args.get("limit") or query.args.get("offset"))
    if cut and not (query.args.get("order") or scope.dialect.unordered_limit):
        raise Unproven("with no ORDER BY, the engine may keep any rows")
    return cut


def _at_position(values: list[Value], position: int) -> Value:
    if not 1 <= position <= len(values):
        raise Unproven(f"there is no column {position}")
    return values[position - 1]
