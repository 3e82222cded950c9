"""The five things that go wrong in a simulated night."""

from random import Random
from typing import Literal, NamedTuple, get_args

from qss.simulator.synthetic import RATES, Company, Role

FaultKind = Literal["nulls", "drift", "type", "late", "currency"]

KINDS: tuple[FaultKind, ...] = get_args(FaultKind)

_CHANGES: dict[FaultKind, tuple[Role, str]] = {
    "nulls": ("date", "UPDATE {table} SET {column} = NULL WHERE id * 7 % 20 < 3"),  # 15%
    "drift": ("ratio", "UPDATE {table} SET {column} = {column} + 1.6"),  # from a mean of 1.2 to 2.8
    "type": (
        "code",
        "ALTER TABLE {table} ALTER {column} TYPE INTEGER USING CAST(right({column}::VARCHAR, 4) AS INTEGER)",
    ),
}


class Fault(NamedTuple):
    kind: FaultKind
    tables: tuple[str, ...]
    sql: str | None
    """Run on its table once that is built. With none, its tables come 8 hours late, after their readers have run."""


def make_fault(kind: FaultKind, company: Company, chance: Random) -> Fault:
    if kind == "currency":
        return Fault(kind, (RATES,), f"UPDATE {RATES} SET rate = rate * 100 WHERE id = {chance.randrange(4)}")
    read = {parent for model in company.models for parent in model.parents}
    upstream = [model for model in company.models[1:] if not model.weekly and (model.name in read or not model.parents)]
    if kind == "late":
        domain = chance.choice(upstream).domain
        return Fault(kind, tuple(one.name for one in company.models if one.domain == domain and not one.weekly), None)
    role, sql = _CHANGES[kind]
    table, column = chance.choice(
        [(one.name, name) for one in upstream for name, its in one.columns.items() if its == role]
    )
    return Fault(kind, (table,), sql.format(table=table, column=column))
