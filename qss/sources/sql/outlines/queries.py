"""Follows a query through its CTEs and subqueries, and digests how each column and the rows are made.

Aliases, and columns that nothing reads, leave no trace. A name that could mean several columns counts as all of them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from qss.model.columns import WHOLE
from qss.sources.sql.budget import Budget, Unproven
from qss.sources.sql.dialects import Dialect
from qss.sources.sql.expressions import is_aggregate
from qss.sources.sql.outlines.names import Column, Names, Rows
from qss.sources.sql_text import text_digest

_CLAUSES = ("where", "group", "having", "qualify", "windows", "distinct", "order", "limit", "offset")
_KEEP_EVERY_ROW = {"expressions", "from_", "with_", "windows", "order"}


class Digests:
    def __init__(self, dialect: Dialect, budget: Budget, input_columns: Mapping[str, Sequence[str] | None]) -> None:
        self._dialect, self._budget, self._input_columns = dialect, budget, input_columns

    def statement(self, statement: exp.Expr, output_columns: Sequence[str]) -> Rows:
        names = Names(self._budget)
        if not isinstance(statement, exp.Create | exp.Insert):
            return self._query(statement, names)
        result = self._query(statement.expression, self._with(statement, names))
        listed = [one.name for one in statement.this.expressions]
        if isinstance(statement, exp.Insert) and not (listed := listed or list(output_columns)):
            raise Unproven("the columns of the table are not known")
        result = result.renamed(listed)
        said = [statement.key, str(statement.args.get("overwrite")), str(statement.args.get("exists"))]
        if partition := statement.this.find(exp.Partition):  # its columns choose the rows that are replaced
            said.append(self._digest(partition, names.within([("", result)])))
        return replace(result, digest=text_digest(result.digest, *said))

    def _query(self, query: exp.Expr | None, names: Names) -> Rows:
        if isinstance(query, exp.Select):
            return self._select(query, self._with(query, names))
        if isinstance(query, exp.SetOperation):
            return self._set_operation(query, self._with(query, names))
        if isinstance(query, exp.Subquery):
            return self._query(query.this, names)
        if isinstance(query, exp.Values):
            return self._generated(query, names)
        raise Unproven("not a query")

    def _with(self, node: exp.Expr, names: Names) -> Names:
        ctes = clause.expressions if (clause := node.args.get("with_")) else []
        for cte in ctes:
            names = names.with_cte(cte.alias, None)
        for cte in ctes:
            names = names.with_cte(cte.alias, self._query(cte.this, names).renamed(cte.alias_column_names))
        return names

    def _set_operation(self, last: exp.SetOperation, names: Names) -> Rows:
        chain = [last]  # a loop, since generated SQL joins hundreds of branches
        while isinstance(chain[-1].this, exp.SetOperation) and not chain[-1].this.args.get("with_"):
            chain.append(chain[-1].this)
        result = self._query(chain[-1].this, names)
        for operation in reversed(chain):
            branch = self._query(operation.expression, names)
            if len(result.names()) != len(branch.names()):
                raise Unproven("the branches differ in width")
            pairs = zip(result.columns, branch.columns, strict=True)
            result = Rows(
                text_digest(operation.key, result.digest, branch.digest),
                [(name, Column(text_digest(one.digest, other.digest))) for (name, one), (_, other) in pairs],
            )
            clauses = self._clauses(operation, result, names.within([("", result)]))
            if clauses or not isinstance(operation, exp.Union):
                result = replace(result, digest=text_digest(result.digest, *clauses, result.everything()))
        return result

    def _select(self, select: exp.Select, outer: Names) -> Rows:
        tables, rows = self._from(select, outer)
        result, aliases = Rows(""), Rows("")
        names = outer.within([*tables, ("", aliases)])
        keys, folds, multiplies = [], False, False
        for item in select.expressions:
            if isinstance(item, exp.Star | exp.Column) and item.is_star:
                rows += names.expand(item, tables, result)
                continue
            name = item.alias_or_name.lower() if isinstance(item, exp.Alias | exp.Column) else WHOLE
            value = item.unalias()
            column = names.column(value) if isinstance(value, exp.Column) else Column(self._digest(value, names))
            result.add(name, column)
            if isinstance(item, exp.Alias):
                aliases.add(name, column)
            calls = [one for one in value.walk(prune=_is_query) if isinstance(one, exp.Anonymous)]
            if any(map(is_aggregate, calls)):
                folds = True
            else:
                keys.append(column.digest)
            if any(map(self._may_change_rows, calls)):
                multiplies = True
                rows.append(column.digest)

        rows += [str(folds), *self._clauses(select, result, names)]
        group, distinct = select.args.get("group"), select.args.get("distinct")
        if group and group.args.get("all"):
            rows += [result.everything()] if select.is_star else keys
        if distinct and not distinct.args.get("on"):
            rows.append(result.everything())
        if group and group.find(exp.Rollup, exp.Cube, exp.GroupingSets):  # their totals have null keys
            result = result.seen_as("", copies=False)
        is_plain = {key for key, value in select.args.items() if value} <= _KEEP_EVERY_ROW
        kept = tables[0][1].one_for_each_of if tables and is_plain and not (folds or multiplies) else None
        return replace(result, digest=text_digest(*rows), one_for_each_of=kept)

    def _may_change_rows(self, call: exp.Anonymous) -> bool:
        """Whether it returns rows, or is not listed and so may return or aggregate them."""
        return call.name in self._dialect.row_makers or call.name not in self._dialect.constructs

    def _clauses(self, query: exp.Query, result: Rows, names: Names) -> list[str]:
        found = []
        for key in (key for key in _CLAUSES if query.args.get(key)):
            found.append(key)
            for clause in query.args[key] if key == "windows" else [query.args[key]]:
                if isinstance(clause, exp.Expr):
                    found.append(self._digest(clause, names))
                    if key in ("group", "order", "distinct"):
                        found += self._by_position(clause, result)
        return found

    def _by_position(self, clause: exp.Expr, result: Rows) -> list[str]:
        """The digests of the columns that the numbers in a clause may stand for."""
        nodes = clause.walk(prune=lambda node: isinstance(node, exp.Func | exp.Binary))
        places = [int(one.name[:9]) for one in nodes if isinstance(one, exp.Literal) and one.name.isdecimal()]
        width = len(result.names()) if places else 0
        return [result.columns[place - 1][1].digest for place in places if 1 <= place <= width]

    def _from(self, select: exp.Select, outer: Names) -> tuple[list[tuple[str, Rows]], list[str]]:
        """The tables of a FROM clause, by alias, and the digests of how they are joined."""
        clauses = [select.args.get("from_"), *(select.args.get("joins") or ()), *(select.args.get("laterals") or ())]
        tables, rows = list[tuple[str, Rows]](), list[str]()
        for place, clause in enumerate(filter(None, clauses)):
            node = clause if isinstance(clause, exp.Lateral) else clause.this
            table, side = self._table(node, outer, outer.within(tables)), clause.text("side").lower()
            self._budget.spend(len(table.columns) + len(tables))
            if side in ("right", "full"):  # an outer join adds nulls that its inputs do not have
                self._budget.spend(sum(len(one.columns) for _, one in tables))
                tables = [(alias, one.seen_as("", copies=False)) for alias, one in tables]
            copies = side not in ("left", "full")
            tables.append((node.alias_or_name.lower(), table.seen_as(f"{place}:" if place else "", copies)))
            conditions = [clause.args.get("on"), *(exp.column(one.name) for one in clause.args.get("using") or ())]
            rows += [table.digest, side, *(self._digest(one, outer.within(tables)) for one in conditions if one)]
        return tables, rows

    def _table(self, table: exp.Expr, outer: Names, lateral: Names) -> Rows:
        """One item of a FROM clause. `lateral` also has the items before it."""
        if isinstance(table, exp.Values) or isinstance(table.this, exp.Anonymous | exp.XMLTable):
            return self._generated(table, lateral)
        if isinstance(table, exp.Lateral | exp.Subquery):
            sees_before = isinstance(table, exp.Lateral) or self._dialect.implicit_lateral
            rows = self._query(table.this, lateral if sees_before else outer)
        elif isinstance(table, exp.Table) and isinstance(table.this, exp.Identifier):
            rows = (None if table.db else outer.cte(table.name)) or self._stored(table, lateral)
        else:
            raise Unproven("not a table")
        return rows.renamed(table.alias_column_names)

    def _stored(self, table: exp.Table, lateral: Names) -> Rows:
        first, *rest = parts = [part.name.lower() for part in table.parts]
        if rest and lateral.may_be_a_row(first, is_quoted=bool(table.parts[0].args.get("quoted"))):
            raise Unproven(f"{table.name} may be an array in another table's row")
        name = ".".join(parts)
        any_column = Column(f"{name}/", (name, ""))
        columns = [(column, any_column.called(column)) for column in self._input_columns.get(name) or ()]
        return Rows(name, columns, [] if columns else [any_column], one_for_each_of=name)

    def _generated(self, table: exp.Expr, names: Names) -> Rows:
        """VALUES, or a function's rows."""
        digest, listed = self._digest(table, names), table.alias_column_names
        columns = [(name.lower(), Column(f"{digest}/{place}")) for place, name in enumerate(listed)]
        is_all = isinstance(table, exp.Values) and len(listed) == len(table.expressions[0].expressions)
        return Rows(digest, columns, [] if is_all else [Column(f"{digest}/")])

    def _digest(self, expression: exp.Expr, names: Names) -> str:
        """The digest of an expression's tree, with the digests of the columns and subqueries that it reads."""
        said, waiting = [], list[object]([expression])
        while waiting:
            node = waiting.pop()
            if isinstance(node, exp.Column):
                said.append(names.column(node).digest)
            elif isinstance(node, exp.Query):
                rows = self._query(node, names)
                said += [rows.digest, rows.everything()]
            elif isinstance(node, exp.Star) and not (node.parent and node.parent.name == "count()"):
                raise Unproven("a star in a call reads whole rows")
            elif isinstance(node, exp.Paren):  # the tree shows what it groups
                waiting.append(node.this)
            elif isinstance(node, exp.Expr):
                arguments = {key: value for key, value in node.args.items() if value not in (None, False, [])}
                said.append(f"{node.key}{sorted(arguments)}")
                waiting += [arguments[key] for key in sorted(arguments)]
            elif isinstance(node, list):
                said.append(f"[{len(node)}]")
                waiting += node
            else:
                said.append(repr(node))
        return text_digest(*said)


def _is_query(node: exp.Expr) -> bool:
    return isinstance(node, exp.Query)
