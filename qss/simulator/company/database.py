"""A company's tables in DuckDB, and what its tools report as they build, profile and check them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from random import Random
from typing import Any, Literal, NamedTuple

import duckdb

from ge_actions.profiling.measuring import measure
from qss.model.columns import WHOLE
from qss.simulator import artifacts
from qss.simulator.company.checks import Checks
from qss.simulator.company.faults import Fault
from qss.simulator.company.queries import Query
from qss.simulator.company.synthetic import UDF, Company, Model

_RUN = timedelta(minutes=48)
"""How long it takes to build every table, however many there are."""


class Step(NamedTuple):
    """Something that QSS is told."""

    time: datetime
    kind: Literal["sql", "build", "profile", "result"]
    body: dict[str, Any]
    """For `sql`, each table's. The others are the documents that are sent."""


class Contents(NamedTuple):
    """Equal for two tables that hold the same, in any order."""

    rows: int
    digest: int
    types: str


class Database:
    def __init__(self, company: Company, file: str = ":memory:") -> None:
        self.checks = Checks()
        self.contents: dict[str, Contents] = {}
        self._slot = _RUN / len(company.models)
        self._places = {model.name: place for place, model in enumerate(company.models)}
        self._reports: dict[tuple[str, datetime, Contents], list[Step]] = {}
        self._db = duckdb.connect(file, config={"threads": 1})
        self._db.execute("PRAGMA disable_optimizer")  # on tables this small, it takes longer than the queries
        self._db.execute(UDF)
        for model in company.models:  # a table that reads a later one needs something there on its first night
            self._db.execute(f"CREATE SCHEMA IF NOT EXISTS {model.domain}")
            self._db.execute(f"CREATE TABLE {model.name} (id BIGINT, score DOUBLE)")

    def build(
        self,
        models: Sequence[Model],
        start: datetime,
        queries: Mapping[str, Query],
        faults: Sequence[Fault] = (),
        reporting: bool = True,
    ) -> list[Step]:
        """Build, profile and check each table in turn. One that is late is profiled and checked as it stands."""
        steps = []
        for model in models:
            began = self.time_of(model, start)
            own = [fault for fault in faults if model.name in fault.tables]
            if all(fault.kind != "late" for fault in own):
                steps.append(self._build(model, queries[model.name], own, began))
            if reporting:
                steps += self._report(model, began)
        return steps

    def time_of(self, model: Model, start: datetime) -> datetime:
        """When its turn comes in a run."""
        return start + self._slot * self._places[model.name]

    def frame(self, model: Model) -> Any:
        return self._db.execute(f"FROM {model.name}").df()

    @contextmanager
    def trying(self) -> Iterator[None]:
        """What is built inside is undone afterwards."""
        before = dict(self.contents)
        self._db.begin()
        try:
            yield
        finally:
            self._db.rollback()
            self.contents = before

    def close(self) -> None:
        self._db.close()

    def _build(self, model: Model, query: Query, faults: Sequence[Fault], began: datetime) -> Step:
        for statement in (f"CREATE OR REPLACE TABLE {model.name} AS {query.sql}", *(one.statement for one in faults)):
            if statement:
                self._db.execute(_as_of(statement, began))
        (found,) = self._db.execute(f"SELECT count(*), sum(hash(t)), min(typeof(t)) FROM {model.name} t").fetchall()
        contents = self.contents[model.name] = Contents(*found)
        ended = began + self._slot * Random(f"{model.name} {began}").uniform(0.2, 0.4)
        return Step(ended, "build", artifacts.run_results(model.name, began, ended, contents.rows))

    def _report(self, model: Model, began: datetime) -> list[Step]:
        """Remembered, since most tables are the same under most faults."""
        key = model.name, began, self.contents[model.name]
        if key not in self._reports:
            profiled, checked = began + self._slot * 0.5, began + self._slot * 0.75
            steps = [Step(profiled, "profile", measure(self._db, model.name, time=profiled).body)]
            if model.checked:
                result = self.checks.run(model, [WHOLE, *model.checked], self.frame(model), checked)
                steps.append(Step(checked, "result", result))
            self._reports[key] = steps
        return self._reports[key]


def _as_of(sql: str, now: datetime) -> str:
    """DuckDB's clock cannot be set, so its readings are put into the SQL."""
    day, time = f"DATE '{now.date()}'", f"TIMESTAMP '{now.replace(tzinfo=None)}'"
    return sql.replace("current_date", day).replace("current_timestamp", time)
