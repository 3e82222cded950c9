"""What the expressions of one SELECT read."""

from collections.abc import Callable

from sqlglot import exp

from qss.sources.sql.budget import Unproven
from qss.sources.sql.constructs import AGGREGATES, ORDER_SENSITIVE
from qss.sources.sql.relations import Relation, Value
from qss.sources.sql.scopes import Scope

_AROUND_A_CALL = (exp.Filter, exp.WithinGroup, exp.IgnoreNulls)
_CALLS = (exp.Anonymous, *_AROUND_A_CALL)
_READS = (exp.Column, exp.Query)
_LEAVES = (exp.Literal, exp.Identifier, exp.Null)
_SORT_KEYS = (exp.Ordered, exp.Distinct)
_WITH_EFFECTS = (exp.Anonymous, exp.Window, exp.WindowSpec, exp.CurrentDate, exp.CurrentTimestamp, exp.Interval)


class Expressions:
    """Traces the columns that a SELECT's expressions read, and how they affect its rows and their order."""

    def __init__(self, scope: Scope, read_query: Callable[[exp.Expr, Scope], Relation], result: Relation) -> None:
        self._scope, self._read_query, self._result = scope, read_query, result
        self.named_windows = Value()
        self.unaggregated = Value()
        """What has been read outside any aggregate."""

    def read(self, expression: exp.Expr, into: Value) -> None:
        waiting = [(expression, into, False)]
        while waiting:
            node, value, aggregated = waiting.pop()
            if isinstance(node, _READS):
                inputs = self._scope.resolve(node, into) if isinstance(node, exp.Column) else [self._subquery(node)]
                value.inputs += inputs
                self.unaggregated.inputs += () if aggregated else inputs
            elif isinstance(node, exp.Star):
                _check_count(node)
            elif not isinstance(node, _LEAVES):
                if isinstance(node, _WITH_EFFECTS):
                    value = self._with_effects(node, value)
                if isinstance(node, _CALLS):
                    aggregated = aggregated or is_aggregate(node)
                for child in node.iter_expressions():
                    is_key = child.arg_key == "partition_by" or isinstance(child, _SORT_KEYS)
                    waiting.append((child, _shared(value, self._result.order) if is_key else value, aggregated))

    def _subquery(self, query: exp.Expr) -> Value:
        value = _shared(self._result.order)
        inner = self._read_query(query, self._scope.in_subquery(value))
        value.inputs += [inner.rows] if isinstance(query.parent, exp.Exists) else [inner.rows, *inner.values()]
        return value

    def _with_effects(self, node: exp.Expr, value: Value) -> Value:
        """Note what a node depends on besides its operands, and return the value that those feed."""
        call = node.name if isinstance(node, exp.Anonymous) else None
        if call in ORDER_SENSITIVE or isinstance(node, exp.WindowSpec):
            value.inputs.append(self._result.order)
        if isinstance(node, exp.Window) and node.args.get("alias"):
            value.inputs.append(self.named_windows)
        if isinstance(node, exp.CurrentDate | exp.CurrentTimestamp):  # a column of that name wins in some engines
            value.inputs += self._scope.anywhere(node.sql_name().lower())
        if isinstance(node, exp.Interval) and not (node.unit or node.this.is_string):
            raise Unproven("interval may be a column")
        return _shared(value, self._result.rows) if call in self._scope.dialect.row_makers else value


def _shared(*values: Value) -> Value:
    """A new value that feeds each of these."""
    part = Value()
    for value in values:
        value.inputs.append(part)
    return part


def is_aggregate(node: exp.Expr) -> bool:
    """Whether this folds a group's rows into one. With OVER it does not."""
    call, whole = node, node
    while isinstance(call, _AROUND_A_CALL):
        call = call.this
    if not (isinstance(call, exp.Anonymous) and call.name in AGGREGATES):
        return False
    while whole.arg_key == "this" and isinstance(whole.parent, _AROUND_A_CALL):
        whole = whole.parent
    return not (whole.arg_key == "this" and isinstance(whole.parent, exp.Window))


def _check_count(star: exp.Star) -> None:
    call = star.parent
    if not (call and call.name == "count()" and len(call.expressions) == 1) or any(star.args.values()):
        raise Unproven("a star in a call reads whole rows")
