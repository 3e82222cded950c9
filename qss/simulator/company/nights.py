"""A company's weeks, and then a night with faults. The truth is found by running that night with and without them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from random import Random
from typing import NamedTuple

from qss.simulator.company.checks import failed_columns
from qss.simulator.company.database import Database, Step
from qss.simulator.company.edits import harmless_edit
from qss.simulator.company.faults import Fault
from qss.simulator.company.queries import Query
from qss.simulator.company.synthetic import Company, Model

NIGHTS = 28
CLEAN, FAULT = "clean night", "night of the fault"
HALF_REBUILT, NIGHTLY_REBUILT, ALL_REBUILT = "half rebuilt", "nightly tables rebuilt", "all rebuilt"

_MONDAY = datetime(2026, 1, 5, tzinfo=UTC)
_HOUR = timedelta(hours=1)
_UNREPORTED_NIGHTS = 14
"""In the first of these weeks the tables fill, and by the second the teams set their bounds."""
_EDITS_A_NIGHT = 0.03
"""Of each model."""

Queries = Mapping[str, Query]


@dataclass
class Stage:
    """What QSS is told until somebody looks at it, and the truth at that time."""

    name: str
    steps: list[Step]
    read_at: datetime
    damaged: frozenset[str] = frozenset()


class _Run(NamedTuple):
    start: datetime
    models: list[Model]
    is_mended: bool = False
    ends: str | None = None
    """The stage that is read after it."""


class Simulation:
    """Nightly tables are built from about 01:00, and QSS is read at 07:00. Weekly tables are built at noon, on the
    weekday of the fault."""

    def __init__(self, company: Company, nights: int = NIGHTS, file: str = ":memory:") -> None:
        self.company, self.database, self._nights = company, Database(company, file), nights
        self._chance = Random(f"nights {company.seed}")
        self._day_of_fault = _MONDAY + timedelta(days=self._chance.randrange(7) + _UNREPORTED_NIGHTS + nights)
        self._nightly = [model for model in company.models if not model.weekly]
        self._weekly = [model for model in company.models if model.weekly]
        self._deployed: Queries = {}
        self._warm_up()

    @property
    def queries(self) -> Queries:
        return {model.name: model.query for model in self.company.models}

    @property
    def start(self) -> datetime:
        """Of the night of the fault."""
        return self._start(0)

    def history(self) -> list[Stage]:
        """Run the nights before the fault, with a harmless edit now and then."""
        stages, waiting = [], list[Step]()
        for ago in range(self._nights, 0, -1):
            for model in self.company.models:
                if self._chance.random() < _EDITS_A_NIGHT:
                    model.query = harmless_edit(model.query, self._chance)
            start, queries = self._start(ago), self.queries
            waiting += _deployment(self._deployed, queries, start) + self.database.build(self._nightly, start, queries)
            stages.append(Stage(CLEAN, waiting, self._at(ago, 7)))
            self._deployed = queries
            waiting = [] if ago % 7 else self.database.build(self._weekly, self._at(ago, 12), queries)
        return stages

    def incident(self, faults: Sequence[Fault], edits: Queries, recovering: bool = False) -> list[Stage]:
        """The night of these faults and harmless edits, and with `recovering` the rest of that day."""
        runs = [_Run(self.start, self._nightly, ends=FAULT), *(self._recovery(faults) if recovering else ())]
        with self.database.trying():
            sound = [dict(self.database.contents) for _ in self._stages(runs, (), edits, reporting=False)]
        stages = []
        with self.database.trying():
            for stage, expected in zip(self._stages(runs, faults, edits, reporting=True), sound, strict=True):
                stage.damaged = frozenset(name for name in expected if self.database.contents[name] != expected[name])
                stages.append(stage)
        return stages

    def tonight(self, faults: Sequence[Fault], edits: Queries) -> None:
        """Build the night of the fault, and leave its tables in place. Nothing is reported."""
        queries = {**self.queries, **edits, **_in_code(faults)}
        self.database.build(self._nightly, self.start, queries, faults, reporting=False)

    def close(self) -> None:
        self.database.close()

    def _stages(self, runs: list[_Run], faults: Sequence[Fault], edits: Queries, reporting: bool) -> Iterator[Stage]:
        deployed, steps = self._deployed, list[Step]()
        for run in runs:
            present = () if run.is_mended else faults
            queries = {**self.queries, **edits, **_in_code(present)}
            steps += _deployment(deployed, queries, run.start)
            steps += self.database.build(run.models, run.start, queries, present, reporting)
            deployed = queries
            if run.ends:
                yield Stage(run.ends, steps, max(run.start + _HOUR, self._at(0, 7)))
                steps = []

    def _recovery(self, faults: Sequence[Fault]) -> list[_Run]:
        """The weekly tables are built from the bad data. Then the fault is mended, and what is below is rebuilt."""
        below = self.company.hops_from([table for fault in faults for table in fault.tables])
        nightly = [model for model in self._nightly if model.name in below]
        last_source = max(at for at, model in enumerate(nightly) if below[model.name] == 0)
        half = (last_source + len(nightly) + 1) // 2
        below_weekly = self.company.hops_from([model.name for model in self._weekly if model.name in below])
        return [
            _Run(self._at(0, 12), self._weekly),
            _Run(self._at(0, 14), nightly[:half], True, HALF_REBUILT),
            _Run(self._at(0, 16), nightly[half:], True, NIGHTLY_REBUILT),
            _Run(self._at(0, 18), [one for one in self.company.models if one.name in below_weekly], True, ALL_REBUILT),
        ]

    def _warm_up(self) -> None:
        first = self._nights + _UNREPORTED_NIGHTS
        for ago in range(first, self._nights, -1):
            models = self.company.models if ago == first or ago % 7 == 0 else self._nightly
            self.database.build(models, self._start(ago), self.queries, reporting=False)
            for model in self.company.models if ago <= self._nights + 7 else ():
                self.database.checks.learn(model, self.database.frame(model))

    def _start(self, ago: int) -> datetime:
        return self._at(ago, 1) + timedelta(seconds=Random(f"{self.company.seed} {ago}").randrange(900))

    def _at(self, ago: int, hour: int) -> datetime:
        return self._day_of_fault - timedelta(days=ago) + hour * _HOUR


def failing_tables(steps: Sequence[Step]) -> list[str]:
    """Those whose last result has a failed check, in the order in which they were first checked."""
    results = {step.body["dataset"]: step.body for step in steps if step.kind == "result"}
    return [name for name, result in results.items() if failed_columns(result)]


def _in_code(faults: Sequence[Fault]) -> Queries:
    return {fault.tables[0]: fault.query for fault in faults if fault.query}


def _deployment(before: Queries, queries: Queries, start: datetime) -> list[Step]:
    """The SQL is sent shortly before a run, if any of it has changed."""
    sql = {name: query.sql for name, query in queries.items()}
    return [Step(start - timedelta(minutes=1), "sql", sql)] if queries != before else []
