"""From a query's text to its column maps."""

import logging
from collections import Counter, defaultdict
from typing import NamedTuple

from sqlglot import exp

from qss.model.columns import WHOLE, Maps, column_map
from qss.model.limits import MAX_SQL_STEPS
from qss.sources.reserve import OutOfReserve, Reserve
from qss.sources.sql.budget import Budget, Unproven
from qss.sources.sql.dialects import DIALECTS
from qss.sources.sql.parsing import parse
from qss.sources.sql.queries import Reader, Schema
from qss.sources.sql.relations import Relation, Source, Value, trace
from qss.sources.sql.scopes import Scope

log = logging.getLogger(__name__)

_STEPS_PER_PAIR = 4


class Reading(NamedTuple):
    maps: Maps
    """The column maps, by table name as the query spells it, in lower case."""
    columns: list[str]
    """The columns of the query's result, with WHOLE for one whose name is not known."""
    fan_out: dict[Source, int]
    """How many result columns each input column feeds, for those that do not affect which rows there are."""
    tree: exp.Expr


def read_sql(sql: str, dialect: str, schema: Schema = lambda _: None, reserve: Reserve | None = None) -> Reading | None:
    """The maps of one query, or of one statement that stores a query's result. None if they cannot be proven.

    Raises OutOfReserve if the queries before it have left too little to tell.
    """
    reserve = reserve or Reserve()
    budget = Budget(reserve.available_to(sql))
    try:
        return prove(sql, dialect, schema, budget)
    except (Unproven, RecursionError) as why:
        if budget.is_exceeded and budget.limit < MAX_SQL_STEPS:
            raise OutOfReserve from None
        log.debug("no column map (%s) for: %.200s", why, sql)
        return None
    finally:
        reserve.charge(sql, budget.spent)


def prove(sql: str, dialect: str, schema: Schema = lambda _: None, budget: Budget | None = None) -> Reading:
    """As `read_sql`, but raises Unproven with the reason."""
    if (rules := DIALECTS.get(dialect)) is None:
        raise Unproven(f"nothing is proven for {dialect}")
    budget = budget or Budget()
    tree, constructs = parse(sql, rules, budget)
    if unlisted := constructs - rules.constructs:
        raise Unproven(f"not proven for {dialect}: {', '.join(sorted(unlisted))}")
    reader = Reader(schema)
    result = reader.statement(tree, Scope(rules, budget))
    if result.repeats:
        raise Unproven("two columns share a name, so the engine may rename one")
    return _reading(tree, result, reader.tables, budget)


def _reading(tree: exp.Expr, result: Relation, tables: set[str], budget: Budget) -> Reading:
    names = [name for name, _ in result.columns]
    about_rows = trace(result.rows, budget)
    fed = [(source, WHOLE) for source in about_rows if not isinstance(source, Value)]
    narrow = [
        (source, name)
        for name, value in zip(names, result.values(), strict=True)
        for source in trace(value, budget, known=about_rows)
        if not isinstance(source, Value)
    ]
    # A map is stored, so its size counts too.
    budget.spend(sum(_STEPS_PER_PAIR + (len(column) + len(target)) // 8 for (_, column), target in fed + narrow))
    pairs = defaultdict(list)
    for (table, column), target in fed + narrow:
        pairs[table].append((column, target))
    maps = {table: column_map(pairs[table], complete=True) for table in sorted(tables)}
    return Reading(maps, names, dict(Counter(source for source, _ in narrow)), tree)
