"""A result as a row."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from qss.model.details import Detail
from qss.model.records import Check, Result
from qss.store.tables import results

FIELDS = [field.name for field in fields(Result) if field.compare]  # the others tell only how it came
_CHECKS = FIELDS.index("checks")
_ALSO_READS = Check._fields.index("also_reads")
_DETAIL = Check._fields.index("detail")
SELECT = select(*(results.c[name] for name in FIELDS))
IS_NEEDED = results.c.needed == True  # noqa: E712 (uses the index)
IS_SHADOWED = results.c.shadow.is_not(None)


def load(db: Connection, *conditions: ColumnElement[bool]) -> list[Result]:
    return list(map(as_result, db.execute(SELECT.where(*conditions))))


def as_result(row: Sequence[Any]) -> Result:
    values = list(row)
    values[_CHECKS] = list(map(_check, values[_CHECKS]))
    return Result(*values)


def as_arrays(checks: Sequence[Check]) -> list[tuple[Any, ...]]:
    """Checks as they are stored. A plain tuple is written in half the time, and a pass has no place for a detail."""
    return [check[:_DETAIL] if check.detail is None else tuple(check) for check in checks]


def _check(stored: list[Any]) -> Check:
    stored[1] = tuple(stored[1])
    if len(stored) > _ALSO_READS:
        stored[_ALSO_READS] = tuple(stored[_ALSO_READS])
    if len(stored) > _DETAIL:
        stored[_DETAIL] = Detail.from_stored(stored[_DETAIL])
    return Check(*stored)
