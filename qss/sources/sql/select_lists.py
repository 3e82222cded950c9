"""The columns of a SELECT: its stars expanded, and the name of each other item."""

from collections import Counter
from typing import NamedTuple

from sqlglot import exp

from qss.model.columns import WHOLE
from qss.sources.sql.budget import Unproven
from qss.sources.sql.relations import Relation, Value
from qss.sources.sql.scopes import Scope, Tables


class SelectList(NamedTuple):
    result: Relation
    aliases: Relation
    """The names that it defines, which the rest of the SELECT may use."""
    items: list[tuple[exp.Expr, Value]]
    """Each expression, with the value that is still to be read from it."""


def select_list(select: exp.Select, own: Tables, scope: Scope) -> SelectList:
    result = Relation(rows=Value(one.rows for _, one in own), order=Value(one.order for _, one in own))
    result.order.inputs += [correlated for _, correlated in scope.subqueries]
    aliases, items, parts = Relation(), [], 0
    using = any(join.args.get("using") for join in select.args.get("joins") or ())
    for item in select.expressions:
        if isinstance(item, exp.Star | exp.Column) and item.is_star:
            if using and not (isinstance(item, exp.Column) and scope.dialect.star_ignores_using):
                raise Unproven("engines differ on where a star puts the columns of USING")
            scope.budget.spend(len(own) // 10)
            for table, columns in _starred(item, own):
                scope.budget.spend(1 + len(table.columns) + len(table.open))
                result.columns += columns
                result.open |= table.open
                result.counted &= table.counted
                result.may_repeat |= table.may_repeat
                parts += 1
            continue
        name, value = _name(item, scope), Value()
        result.columns.append((name, value))
        items.append((item, value))
        parts += 1
        if name == WHOLE:
            result.counted &= not _makes_rows(item, scope)
        elif isinstance(item, exp.Alias) or item.args.get("table"):
            aliases.columns.append((name, value))
    result.may_repeat |= bool(result.open) and parts > 1
    return SelectList(result, aliases, items)


def _name(item: exp.Expr, scope: Scope) -> str:
    if not isinstance(item, exp.Alias | exp.Column) or (scope.dialect.unnests_structs and _makes_rows(item, scope)):
        return WHOLE
    return item.alias_or_name.lower()


def _makes_rows(item: exp.Expr, scope: Scope) -> bool:
    call = item.unalias().unnest()
    return isinstance(call, exp.Anonymous) and call.name in scope.dialect.row_makers


def _starred(item: exp.Expr, own: Tables) -> list[tuple[Relation, list[tuple[str, Value]]]]:
    """Each table that a star covers, with the columns that it takes from it."""
    if isinstance(item, exp.Column):
        star, tables = item.this, [table for alias, table in own if alias == item.table.lower()]
        if len(tables) != 1 or item.db:
            raise Unproven(f"{item.table} is not one table")
    else:
        star, tables = item, [table for _, table in own]
        if not tables:
            raise Unproven("a star has no table")
    left_out, excepted = set(), star.args.get("except_") or ()
    known = Counter(name for table in tables for name, _ in table.columns) if excepted else Counter()
    for column in excepted:
        name = column.name.lower()
        if column.args.get("table") or known[name] > 1:
            raise Unproven(f"it is not clear which {name} is left out")
        left_out.add(name)
    if any(table.open for table in tables):
        left_out.clear()  # the name may be one of theirs, in another case
    elif left_out - known.keys():
        raise Unproven("a column that is left out is not known")
    return [(table, [one for one in table.columns if one[0] not in left_out]) for table in tables]
