"""What all of our expectations share."""

from __future__ import annotations

import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any, ClassVar, Literal, Optional

from great_expectations.expectations.expectation import BatchExpectation

from ge_actions.gates.tables import Table, batch_table, open_table
from ge_actions.gx_checks import IN_MEMORY
from ge_actions.values import Spelling, Unreadable

Outcome = dict[str, Any]

MAX_NAMED = 1_000
SKIPPED: Outcome = {"success": True, "result": {"skipped": True}}

_objects: dict[str, Any] = {}
"""GX keeps an expectation as JSON, and makes it anew to run it. So a DataFrame or a function goes by a name."""


def settings(dimension: str, gating: bool = True, name: str | None = None) -> dict[str, Any]:
    """An expectation's `meta`."""
    return {"qss": {"dimension": dimension, "gating": gating, **({"name": name} if name else {})}}


def outcome(problems: Sequence[str], checked: int | None = None, failed: int | None = None) -> Outcome:
    """The problems stay in GX's result. Only the counts are sent."""
    counts = {} if checked is None else {"element_count": checked, "unexpected_count": failed or len(problems)}
    return {"success": not problems, "result": {**counts, "details": {"problems": list(problems[:MAX_NAMED])}}}


class GateExpectation(BatchExpectation, ABC):  # type: ignore[misc]
    """Gating, unless it is made with `gating=False`."""

    metric_dependencies = ("table.columns",)
    dimension: ClassVar[str]

    decimal_mark: Optional[Literal[".", ","]] = None
    day_first: Optional[bool] = None
    encoding: Optional[str] = None
    multiline: Optional[list[str]] = None

    def __init__(self, gating: Optional[bool] = None, name: Optional[str] = None, **fields: Any) -> None:
        meta = dict(fields.pop("meta", None) or {})
        ours = {key: value for key, value in settings(self.dimension)["qss"].items() if key not in meta}
        given = {key: value for key, value in {"gating": gating, "name": name}.items() if value is not None}
        meta["qss"] = ours | meta.get("qss", {}) | given
        own = fields.keys() - BatchExpectation.__fields__.keys()
        super().__init__(**fields | {key: _as_json(fields[key]) for key in own}, meta=meta)

    @abstractmethod
    def judge(self, table: Table) -> Outcome: ...

    @property
    def spelling(self) -> Spelling:
        return Spelling(self.decimal_mark, self.day_first)

    def other_table(self, source: Any, columns: Sequence[str]) -> Optional[Table]:
        """None if the source is a function that finds nothing."""
        source = from_memory(source)
        source = source() if callable(source) else source
        return None if source is None else open_table(source, columns, self.encoding, self.multiline)

    def _validate(self, metrics: Any, runtime_configuration: Any = None, execution_engine: Any = None) -> Outcome:
        try:
            return self.judge(batch_table(execution_engine, self.batch_id))
        except Unreadable as error:
            return outcome([str(error)])


def from_memory(value: Any) -> Any:
    if not (isinstance(value, str) and value.startswith(IN_MEMORY)):
        return value
    if value not in _objects:
        raise Unreadable(
            "this expectation was made with an object of another process; a saved one needs a file or an asset"
        )
    return _objects[value]


def _as_json(value: Any) -> Any:
    if isinstance(value, (Path, Decimal, date, time)):
        return str(value)
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return list(map(_as_json, value))
    if value is None or isinstance(value, (str, int, float)):
        return value
    name = f"{IN_MEMORY}{uuid.uuid4()}"
    _objects[name] = value
    return name
