"""Edits to a model's SQL that change none of the values that it had."""

from dataclasses import replace
from random import Random

from qss.simulator.company.queries import NUMERIC, Query, new_value


def harmless_edit(query: Query, chance: Random) -> Query:
    return chance.choice([reformatted, with_new_column, with_equivalent_expression])(query, chance)


def reformatted(query: Query, chance: Random) -> Query:
    return replace(query, indent=chance.choice([indent for indent in (2, 4, 8) if indent != query.indent]))


def with_new_column(query: Query, chance: Random) -> Query:
    value = new_value("ratio", str(chance.getrandbits(32)))
    return replace(query, values={**query.values, f"added_{len(query.values)}": value})


def with_equivalent_expression(query: Query, chance: Random) -> Query:
    column, (role, sql) = chance.choice(list(query.values.items()))
    return query.with_value(column, f"CAST({sql} AS DOUBLE)" if role in NUMERIC else f"coalesce({sql}, NULL)")
