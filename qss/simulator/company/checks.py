"""The check that a team would write for each column, and real GX to run it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from ge_actions import gates
from ge_actions.gx_results import read_validations
from qss.model.columns import WHOLE
from qss.simulator.company.queries import NUMERIC
from qss.simulator.company.synthetic import Model
from qss.simulator.tables import Expect, between, filled, rows, total, unique
from qss.simulator.warehouse import expectations_of


class Checks:
    """Teams set their bounds by the batches that they have seen."""

    def __init__(self) -> None:
        self._seen: defaultdict[str, list[Any]] = defaultdict(list)

    def learn(self, model: Model, frame: Any) -> None:
        self._seen[model.name].append(frame)

    def run(self, model: Model, columns: Iterable[str], frame: Any, now: datetime) -> dict[str, Any]:
        """The plain result of checking these columns. WHOLE stands for the count of rows."""
        written = filter(None, (self.of(model, column, now) for column in columns))
        expectations = expectations_of(replace(one, gating=None) for one in written)
        (validation,) = read_validations(gates.check(frame, expectations, "nightly").to_json_dict(), print)
        return validation.result | {"dataset": model.name, "time": str(now)}

    def of(self, model: Model, column: str, now: datetime) -> Expect | None:
        """None for a date that is null at times, since a team would not require it."""
        seen = self._seen[model.name]
        if column == WHOLE:
            return rows(min(map(len, seen)) // 2)
        if column == "id":
            return unique(column)
        if column == "loaded_at":
            recent = {"column": column, "min_value": now.replace(tzinfo=None) - timedelta(hours=6)}
            return Expect("expect_column_max_to_be_between", recent, dimension="timeliness")
        if column == "rate":
            return between(column, 0, 5)
        role = model.query.values[column].role
        if role == "ratio":
            return Expect("expect_column_mean_to_be_between", {"column": column, "min_value": 0.9, "max_value": 1.5})
        if role in NUMERIC:
            return total(column, 0, 2 * max(float(frame[column].sum()) for frame in seen) or None)
        if role == "code":
            return Expect("expect_column_values_to_match_regex", {"column": column, "regex": r"^C\d{4}$"})
        return filled(column) if all(frame[column].notna().all() for frame in seen) else None


def failed_columns(result: dict[str, Any]) -> set[str]:
    return {next(iter(check["columns"]), WHOLE) for check in result["checks"] if check["status"] != "passed"}
