"""A company's nights in DuckDB. The truth is found by building one night twice, with and without its faults."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import duckdb

from ge_actions import gates
from ge_actions.gx_results import read_validations
from qss.model.records import Edge
from qss.simulator import artifacts
from qss.simulator.faults import Fault
from qss.simulator.synthetic import UDF, Company, Model
from qss.simulator.warehouse import expectations_of

_LAST_GOOD_NIGHT = 3


@dataclass
class Night:
    frames: dict[str, Any] = field(default_factory=dict)
    results: dict[str, dict[str, Any]] = field(default_factory=dict)
    built_at: dict[str, datetime] = field(default_factory=dict)

    @property
    def failing(self) -> list[str]:
        """In the order in which they were checked."""
        return [name for name, one in self.results.items() if any(c["status"] != "passed" for c in one["checks"])]


class Simulation:
    def __init__(self, company: Company, file: str = ":memory:") -> None:
        self.company, self._db = company, duckdb.connect(file, config={"threads": 1})
        self._db.execute(UDF)
        for model in company.models:  # a table that reads a later one needs something there on its first night
            self._db.execute(f"CREATE SCHEMA IF NOT EXISTS {model.domain}")
            self._db.execute(f"CREATE TABLE {model.name} (id BIGINT, score DOUBLE)")
        for warm_up in range(_LAST_GOOD_NIGHT):  # until what goes round a cycle has settled
            self._usual = self._build(warm_up, (), checked_by=None).frames
        self._before = self._build(_LAST_GOOD_NIGHT, (), Night())
        self._clean = Night()
        self._clean = self.night([])

    @property
    def edges(self) -> list[Edge]:
        models = self.company.models
        return [Edge(up, model.name) for model in models for up in (*model.parents, model.feedback) if up]

    @property
    def morning(self) -> datetime:
        return max(self._clean.built_at.values()) + timedelta(minutes=10)

    def night(self, faults: Sequence[Fault], keep: bool = False) -> Night:
        self._db.begin()
        try:
            return self._build(_LAST_GOOD_NIGHT + 1, faults, self._clean)
        finally:
            self._db.commit() if keep else self._db.rollback()

    def damaged(self, night: Night) -> set[str]:
        """By the tables' contents alone."""
        return {name for name, frame in night.frames.items() if not frame.equals(self._clean.frames[name])}

    def documents(self, night: Night, edges: Sequence[Edge]) -> list[list[Any]]:
        """All that QSS is told of both nights, as two files."""
        sql = {model.name: self.company.table(model, _LAST_GOOD_NIGHT + 1).sql for model in self.company.models}
        runs = [artifacts.run_results(one.built_at) for one in (self._before, night)]
        results = [*self._before.results.values(), *night.results.values()]
        return [[artifacts.manifest(sql, edges, self.morning), *runs], results]

    def close(self) -> None:
        self._db.close()

    def _build(self, number: int, faults: Sequence[Fault], checked_by: Night | None) -> Night:
        """A table that is as it was in `checked_by` takes that night's result."""
        night = Night()
        for model in self.company.models:
            own = [fault for fault in faults if model.name in fault.tables]
            is_due = not (model.weekly and number > _LAST_GOOD_NIGHT)
            if is_due and all(fault.sql for fault in own):
                self._db.execute(f"CREATE OR REPLACE TABLE {model.name} AS {self.company.table(model, number).sql}")
                for fault in own:
                    self._db.execute(str(fault.sql))
                night.built_at[model.name] = self.company.time_of(model, number)
            frame = night.frames[model.name] = self._db.execute(f"FROM {model.name} ORDER BY id").df()
            if checked_by is not None and is_due and model.checked:
                unchanged = frame.equals(checked_by.frames.get(model.name))
                night.results[model.name] = (
                    checked_by.results[model.name] if unchanged else self._check(model, number, frame)
                )
        return night

    def _check(self, model: Model, number: int, frame: Any) -> dict[str, Any]:
        expectations = expectations_of(self.company.table(model, number, self._usual[model.name]))
        (validation,) = read_validations(gates.check(frame, expectations, "nightly").to_json_dict(), print)
        time = self.company.time_of(model, number) + timedelta(minutes=1)
        return validation.result | {"dataset": model.name, "time": str(time)}
