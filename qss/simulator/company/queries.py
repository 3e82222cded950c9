"""A model's SQL in parts, so that an edit can change one of them, and the random values of its new columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

Role = Literal["date", "ratio", "code", "amount"]

NUMERIC: tuple[Role, ...] = ("ratio", "amount")
ROWS = 1_000
"""On an average weekday, in a table that neither filters nor aggregates."""
GROUPS = 400


class Value(NamedTuple):
    role: Role
    sql: str


@dataclass(frozen=True)
class Query:
    values: Mapping[str, Value]
    """The columns after `id` and `loaded_at`."""
    sources: tuple[str, ...]
    """The first is called `p0`, and the others are joins."""
    filters: tuple[str, ...] = ()
    groups: bool = False
    indent: int = 2

    @property
    def sql(self) -> str:
        columns = [f"p0.id % {GROUPS} AS id" if self.groups else "p0.id AS id", "current_timestamp AS loaded_at"]
        for name, (role, sql) in self.values.items():
            # Rounded, or the order of adding would make two equal averages differ in their last bit.
            aggregated = f"round(avg({sql}), 9)" if role in NUMERIC else f"max({sql})"
            columns.append(f"{aggregated if self.groups else sql} AS {name}")
        lines = ["SELECT", ",\n".join(" " * self.indent + column for column in columns), f"FROM {self.sources[0]}"]
        lines += self.sources[1:]
        if self.filters:
            lines.append("WHERE " + " AND ".join(f"({one})" for one in self.filters))
        if self.groups:
            lines.append("GROUP BY 1")
        return "\n".join(lines)

    def columns(self, *roles: Role) -> list[str]:
        return [name for name, value in self.values.items() if value.role in roles]

    def with_value(self, column: str, sql: str) -> "Query":
        return replace(self, values={**self.values, column: self.values[column]._replace(sql=sql)})


def draw(salt: str, per_row: bool = True) -> str:
    """SQL for a random number between 0 and 1. It is the same whenever a row, or a day, is built again."""
    return f"((hash(concat(current_date, ':{salt}:'{', p0.id' * per_row})) % 10000 + 0.5) / 10000)"


def new_value(role: Role, salt: str, has_nulls: bool = False) -> Value:
    """Numbers also move together from day to day, and so does their share of nulls."""
    row, day = draw(salt), draw(salt, per_row=False)
    sql = {
        "date": f"current_date - CAST(floor(28 * {row}) AS INTEGER)",
        "ratio": f"0.65 + {row} + 0.1 * {day}",
        "code": f"'C' || CAST(1000 + CAST(floor(900 * {row}) AS INTEGER) AS VARCHAR)",
        "amount": f"round((10 - 240 * ln({row})) * (0.9 + 0.2 * {day}), 2)",
    }[role]
    if has_nulls:
        sql = f"CASE WHEN {draw(f'{salt}n')} > 0.04 * {draw(f'{salt}n', per_row=False)} THEN {sql} END"
    return Value(role, sql)


def volume(salt: str) -> str:
    """SQL for the day's number of rows: by the weekday from Monday, and up to a tenth more or less."""
    weekday = "[1.1, 1.0, 0.95, 0.95, 1.0, 0.7, 0.55][CAST(strftime(current_date, '%u') AS INTEGER)]"
    return f"{ROWS} * {weekday} * (0.9 + 0.2 * {draw(salt, per_row=False)})"
