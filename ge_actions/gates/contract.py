"""What a supplier has agreed to deliver, and the suites that hold it to that."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal, get_args
from zoneinfo import ZoneInfo

import great_expectations.expectations as gxe

from ge_actions.gates import file_checks as checks
from ge_actions.gates.base import settings
from ge_actions.gates.files import read_table
from ge_actions.gates.ledger import Ledger
from ge_actions.values import Kind, Spelling, time_of_day


@dataclass(frozen=True)
class IngestionContract:
    """docs/reference/ready-made-gates.md explains each field."""

    columns: Mapping[str, Kind]
    key: Sequence[str] = ()
    mandatory: Sequence[str] = ()
    control: str | None = None
    files: Sequence[str] = ()
    window: tuple[str, str] | None = None
    time_zone: str = "UTC"
    encoding: str | None = None
    decimal_mark: Literal[".", ","] | None = None
    day_first: bool | None = None
    codes: Sequence[str] | None = None
    multiline: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if any(isinstance(names, str) for names in (self.key, self.mandatory, self.files, self.codes, self.multiline)):
            raise ValueError("key, mandatory, files, codes and multiline each take a list")
        if unknown := set(self.columns.values()) - set(get_args(Kind)):
            raise ValueError(f"{min(map(str, unknown))!r} is not one of the types {', '.join(get_args(Kind))}")
        named = {*self.key, *self.mandatory, *(self.codes or ()), *(self.multiline or ())}
        if strangers := named - self.columns.keys():
            raise ValueError(f"{min(strangers)!r} is not among the contract's columns")
        if self.window and not self.files:
            raise ValueError("a window needs the files that are due in it")
        ZoneInfo(self.time_zone)
        for text in self.window or ():
            time_of_day(text)

    @property
    def spelling(self) -> Spelling:
        return Spelling(self.decimal_mark, self.day_first)

    def read(self, path: str | Path) -> Any:
        """A DataFrame of the file's text."""
        return read_table(path, list(self.columns), self.encoding, self.multiline)

    def control_of(self, file: Path) -> Path | None:
        return file.parent / self.control.format(name=file.name, stem=file.stem) if self.control else None

    def delivery(
        self, folder: str | Path, day: date | None = None, started_at: datetime | None = None, manual: bool = False
    ) -> list[Any]:
        terms: dict[str, Any] = {"files": list(self.files), "window": self.window, "time_zone": self.time_zone}
        arrived = checks.ExpectFilesToHaveArrived(folder=folder, day=day, started_at=started_at, manual=manual, **terms)
        return [arrived] if self.files else []

    def file_checks(self, path: str | Path, ledger: Ledger | None = None, run: str = "") -> list[Any]:
        """Those that need no batch."""
        reading: dict[str, Any] = {"encoding": self.encoding, "multiline": self.multiline}
        suite = [checks.ExpectFileToBeReadable(path=path, columns=list(self.columns), **reading)]
        if ledger is None:
            return suite
        history: dict[str, Any] = {"path": path, "ledger": ledger.path, "dataset": ledger.dataset, "run": run}
        return [*suite, checks.ExpectFileNameToBeNew(**history), checks.ExpectFileContentToBeNew(**history)]

    def table_checks(self, path: str | Path | None = None) -> list[Any]:
        """For the data in any store. With the path of its file, the control file is compared too."""
        suite = [
            gxe.ExpectTableRowCountToBeBetween(min_value=1, meta=settings("completeness", name="is not empty")),
            gxe.ExpectTableColumnsToMatchSet(
                column_set=list(self.columns), meta=settings("validity", name="no column is missing, extra or doubled")
            ),
        ]
        if path and (control := self.control_of(file := Path(path))):
            suite.append(
                checks.ExpectTableRowCountToEqualControlFile(control=control, path=file, encoding=self.encoding)
            )
        suite += [
            gxe.ExpectColumnValuesToNotBeNull(column=name, meta=settings("completeness")) for name in self.mandatory
        ]
        keys = [name for name in self.key if self.columns[name] in ("text", "integer", "decimal")]
        suite += [
            checks.ExpectColumnValuesToBeIntact(column=name, numeric=self.columns[name] != "text")
            for name in (keys if self.codes is None else self.codes)
        ]
        typed = {name: kind for name, kind in self.columns.items() if kind != "text"}
        return suite + [
            checks.ExpectColumnValuesToConvert(column=c, to=to, **vars(self.spelling)) for c, to in typed.items()
        ]
