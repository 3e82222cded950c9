"""What goes wrong in a simulated night, in a table's rows or in the SQL that builds it."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from random import Random
from typing import Literal, NamedTuple, get_args

from qss.model.errors import InvalidInput
from qss.simulator.company.queries import NUMERIC, Query, Role, draw
from qss.simulator.company.synthetic import RATES, Company, Model

DataFault = Literal["nulls", "drift", "type", "late", "currency", "duplicates", "lost"]
CodeFault = Literal["unit", "filter", "join", "column", "cast"]
FaultKind = Literal[DataFault, CodeFault]

KINDS: tuple[FaultKind, ...] = get_args(FaultKind)
IN_CODE: tuple[FaultKind, ...] = get_args(CodeFault)
REPEAT_ROWS: tuple[FaultKind, ...] = ("duplicates", "join")

_MOST_COPIES = 16
"""Of one row. Each diamond squares the copies, and a few in a row would fill the memory."""
_ROLES: dict[FaultKind, tuple[Role, ...]] = {
    "nulls": ("date",),
    "drift": ("ratio",),
    "type": ("code",),
    "unit": ("amount",),
    "column": get_args(Role),
    "cast": NUMERIC,
}


class Fault(NamedTuple):
    kind: FaultKind
    tables: tuple[str, ...]
    description: str
    statement: str | None = None
    """A fault in data is run on its table once that is built."""
    query: Query | None = None
    """A fault in code builds its table with this. With neither, its tables are not built in time."""


def make_fault(kind: FaultKind, company: Company, chance: Random) -> Fault:
    """A fault in a nightly table that is a root or has readers, at a place that is drawn evenly."""
    if kind == "currency":
        statement = f"UPDATE {RATES} SET rate = rate * 100 WHERE id = {chance.randrange(4)}"
        return Fault(kind, (RATES,), f"one rate of {RATES} is 100 times too high", statement)
    read = {parent for model in company.models for parent in model.parents}
    models = [one for one in company.models[1:] if not one.weekly and (one.name in read or set(one.parents) <= {RATES})]
    if kind == "late":
        domain = chance.choice(models).domain
        tables = tuple(one.name for one in company.models if one.domain == domain and not one.weekly)
        return Fault(kind, tables, f"{', '.join(tables)} come after their readers have run")
    if kind in _ROLES:
        places = [(model, column) for model in models for column in model.query.columns(*_ROLES[kind])]
        if kind == "column":
            places = [(model, column) for model, column in places if _mistaken_for(model.query, column)]
        return _in_column(kind, *chance.choice(places), chance)
    if kind in REPEAT_ROWS:
        models = [model for model in models if _most_copies(company.models, model) <= _MOST_COPIES]
    if not models:
        raise InvalidInput("repeated rows would multiply without bound in this mesh; try another seed or fault")
    return _in_rows(kind, chance.choice(models), chance)


def _in_column(kind: FaultKind, model: Model, column: str, chance: Random) -> Fault:
    table, query, sql = model.name, model.query, model.query.values[column].sql

    def fault(what: str, statement: str | None = None, edited: str | None = None) -> Fault:
        changed = query.with_value(column, edited) if edited else None
        return Fault(kind, (table,), f"{column} of {table} {what}", statement, changed)

    match kind:
        case "nulls":
            return fault("is 15% null", f"UPDATE {table} AS p0 SET {column} = NULL WHERE {draw(kind)} < 0.15")
        case "drift":
            return fault("moves from 1.2 to 2.8", f"UPDATE {table} SET {column} = {column} + 1.6")
        case "type":
            digits = f"CAST(right({column}::VARCHAR, 4) AS INTEGER)"
            return fault("becomes an integer", f"ALTER TABLE {table} ALTER {column} TYPE INTEGER USING {digits}")
        case "unit":
            factor = chance.choice([100, 0.01])
            return fault(f"is multiplied by {factor} in its SQL", edited=f"({sql}) * {factor}")
        case "cast":
            return fault("is cast to an integer in its SQL", edited=f"CAST({sql} AS BIGINT)")
    other = chance.choice(_mistaken_for(query, column))
    return fault(f"has the SQL of {other}", edited=query.values[other].sql)


def _in_rows(kind: FaultKind, model: Model, chance: Random) -> Fault:
    table, query, percent = model.name, model.query, chance.choice([20, 40, 60])
    some = f"p0.id % 100 < {percent}"

    def fault(what: str, statement: str | None = None, edited: Query | None = None) -> Fault:
        return Fault(kind, (table,), f"{percent}% of the rows of {table} {what}", statement, edited)

    match kind:
        case "duplicates":
            return fault("are loaded twice", f"INSERT INTO {table} FROM {table} AS p0 WHERE {some}")
        case "lost":
            return fault("are lost", f"DELETE FROM {table} AS p0 WHERE {some}")
        case "filter":
            return fault("are dropped by a new filter", edited=replace(query, filters=(*query.filters, f"NOT {some}")))
    join = f"JOIN range(2) AS tier(n) ON tier.n = 0 OR {some}"
    return fault("are repeated by a new join", edited=replace(query, sources=(*query.sources, join)))


def _mistaken_for(query: Query, column: str) -> list[str]:
    """The other columns of the same type."""
    role, sql = query.values[column]
    return [name for name in query.columns(*(NUMERIC if role in NUMERIC else [role])) if query.values[name].sql != sql]


def _most_copies(models: Sequence[Model], source: Model) -> int:
    """How often a row that is twice in `source` may come to be in one table, over the night and the rebuilds."""
    copies: dict[str, int] = {}
    for model in [*models] * 3:
        joined = prod(copies.get(name, 1) for name in model.inputs)
        if joined > _MOST_COPIES:
            return joined
        copies[model.name] = max(1 if model.query.groups else joined, 2 if model is source else 1)
    return max(copies.values())
