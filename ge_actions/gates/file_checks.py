"""Expectations about delivered files."""

from __future__ import annotations

import glob
from abc import ABC, abstractmethod
from collections.abc import Collection
from datetime import date, datetime, timedelta, timezone
from pathlib import Path
from typing import Any, Optional, Union
from zoneinfo import ZoneInfo

from dateutil import parser
from great_expectations.core.suite_parameters import SuiteParameterDict as Parameter

from ge_actions.gates.base import MAX_NAMED, SKIPPED, GateExpectation, Outcome, outcome
from ge_actions.gates.damage import damage
from ge_actions.gates.files import control_count, read_table
from ge_actions.gates.ledger import Ledger
from ge_actions.gates.tables import Table
from ge_actions.values import Kind, time_of_day


class ExpectFilesToHaveArrived(GateExpectation):
    """Each of `files` is in `folder`, and was last written in its window or, with none, before the pipeline began."""

    dimension = "timeliness"

    folder: str
    files: list[str]
    """Patterns, which may hold the day: `trades_{day:%Y%m%d}*.csv`."""
    window: Optional[tuple[str, str]] = None
    time_zone: str = "UTC"
    day: Union[str, Parameter, None] = None
    """On which the window opens; by default that of the last opening."""
    started_at: Union[str, Parameter, None] = None
    manual: Union[bool, Parameter] = False

    def judge(self, table: Table) -> Outcome:
        if self.manual:
            return SKIPPED
        zone = ZoneInfo(self.time_zone)
        started = parser.isoparse(str(self.started_at)) if self.started_at else datetime.now(zone)
        started = started.replace(tzinfo=started.tzinfo or zone).astimezone(zone)
        day, opens, closes = self._period(started)
        problems = []
        for pattern in (pattern.format(day=day) for pattern in self.files):
            found = sorted(filter(Path.is_file, map(Path, glob.glob(f"{glob.escape(self.folder)}/{pattern}"))))  # noqa: PTH207
            arrivals = {file.name: datetime.fromtimestamp(file.stat().st_mtime, timezone.utc) for file in found}
            # A pattern without the day also fits the files of earlier days.
            recent = {name: time for name, time in arrivals.items() if opens is None or time >= opens}
            if late := [name for name, time in recent.items() if time > closes]:
                problems.append(f"{late[0]} arrived at {_text(recent[late[0]], zone)}, after {_text(closes, zone)}")
            elif opens and arrivals and not recent:
                problems.append(f"{pattern} was written before its window opened, at {_text(opens, zone)}")
            elif not arrivals:
                problems.append(f"{pattern} has not arrived")
        return outcome(problems, len(self.files))

    def _period(self, started: datetime) -> tuple[date, Optional[datetime], datetime]:
        day = parser.isoparse(str(self.day)).date() if self.day else started.date()
        if self.window is None:
            return day, None, started
        opens, closes = map(time_of_day, self.window)
        if not self.day and started.time() < opens:
            day -= timedelta(days=1)
        last_day = day + timedelta(days=closes <= opens)
        return day, datetime.combine(day, opens, started.tzinfo), datetime.combine(last_day, closes, started.tzinfo)


def _text(time: datetime, zone: ZoneInfo) -> str:
    return f"{time.astimezone(zone):%Y-%m-%d %H:%M:%S %Z}"


class ExpectFileToBeReadable(GateExpectation):
    """As a table whose header has some of `columns`."""

    dimension = "validity"

    path: Union[str, Parameter]
    columns: list[str]

    def judge(self, table: Table) -> Outcome:
        read_table(str(self.path), self.columns, self.encoding, self.multiline)
        return outcome([])


class ExpectTableRowCountToEqualControlFile(GateExpectation):
    dimension = "completeness"

    control: Union[str, Parameter]
    path: Union[str, Parameter] = ""
    """The data file, for a control file that lists several."""

    def judge(self, table: Table) -> Outcome:
        stated, found = control_count(str(self.control), Path(str(self.path)).name, self.encoding), table.count()
        verdict = outcome([f"it has {found:,} records, and its control file says {stated:,}"] * (found != stated))
        verdict["result"]["observed_value"] = found
        return verdict


class _LedgerExpectation(GateExpectation, ABC):
    dimension = "uniqueness"

    path: Union[str, Parameter]
    ledger: str
    dataset: str
    run: Union[str, Parameter]
    """What this run loaded in an earlier try does not count."""


class ExpectFileNameToBeNew(_LedgerExpectation):
    def judge(self, table: Table) -> Outcome:
        loads = Ledger(self.ledger, self.dataset).loads_of_name(str(self.path), other_than=str(self.run))
        return outcome([f"its name was loaded before: {load}" for load in loads])


class ExpectFileContentToBeNew(_LedgerExpectation):
    def judge(self, table: Table) -> Outcome:
        loads = Ledger(self.ledger, self.dataset).loads_of_content(str(self.path), other_than=str(self.run))
        return outcome([f"its content was loaded before: {load}" for load in loads])


class _ValuesExpectation(GateExpectation, ABC):
    """Judges each distinct value of a column. Nulls are not judged."""

    dimension = "validity"

    column: str

    @abstractmethod
    def faults(self, values: Collection[Any]) -> dict[Any, str]: ...

    def judge(self, table: Table) -> Outcome:
        counts = {value: rows for value, rows in table.tally([table.find(self.column)]) if value is not None}
        faults = self.faults(counts.keys())
        problems = [f"{str(value)[:40]!r} {faults[value]}" for value in sorted(faults, key=str)[:MAX_NAMED]]
        verdict = outcome(problems, table.count(), sum(counts[value] for value in faults))
        verdict["result"]["missing_count"] = verdict["result"]["element_count"] - sum(counts.values())
        return verdict


class ExpectColumnValuesToConvert(_ValuesExpectation):
    """To a type."""

    to: Kind

    def faults(self, values: Collection[Any]) -> dict[Any, str]:
        wrong = set(values) - self.spelling.convert(values, self.to, self.column).keys()
        return dict.fromkeys(wrong, f"is not a valid {self.to}")


class ExpectColumnValuesToBeIntact(_ValuesExpectation):
    """No key or code shows that a spreadsheet has rounded it, or put a date or an error in its place."""

    numeric: bool = False
    """Whether the column is read as numbers, so that an exponent is harmless where no digit is lost."""

    def faults(self, values: Collection[Any]) -> dict[Any, str]:
        return damage(values, self.numeric)
