"""What is kept of a story that the real tools have run: their files, what they did, and what the tables held."""

import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from tests.truth.story import Step, Story


class Action(NamedTuple):
    """A build or a test, as the tool ran it. A test on no rows is not one."""

    table: str
    outcome: Literal["rebuilt", "added", "emptied", "broke", "passed", "failed", "warned", "errored"]
    test: str | None = None
    column: str | None = None


class BadRow(NamedTuple):
    amount: int
    trail: str


@dataclass(frozen=True)
class Moment:
    """The end of a step."""

    time: datetime
    actions: list[Action]
    """In the order in which they ran."""
    bad_rows: dict[str, list[BadRow]]
    """Of every table that exists."""


@dataclass(frozen=True)
class Recording:
    folder: Path
    ids: dict[str, str]
    """The name to ask the gate about, for each table that is a dataset."""
    moments: list[Moment]

    def files(self, number: int) -> Path:
        """The folder with what the tool wrote in a step, counted from 1. A step by hand has none."""
        return self.folder / f"{number:02}"


class Warehouse(Protocol):
    ids: dict[str, str]

    def take(self, step: Step, number: int, files: Path) -> list[Action]: ...

    def bad_rows(self) -> Iterator[tuple[str, list[BadRow]]]: ...


def record(story: Story, open_warehouse: Callable[[Story], Warehouse], folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    warehouse = open_warehouse(story)
    recording = Recording(folder, warehouse.ids, [])
    for number, step in enumerate(story.steps, start=1):
        actions = warehouse.take(step, number, recording.files(number))
        moment = Moment(datetime.now(UTC), actions, dict(warehouse.bad_rows()))
        _check_tests_against_rows(moment, f"{story.name}, step {number}")
        recording.moments.append(moment)
    (folder / "truth.json").write_text(json.dumps(asdict(recording) | {"folder": None}, default=str))


def _check_tests_against_rows(moment: Moment, place: str) -> None:
    """The tool's tests and our own reading of the tables must tell the same, or the recording is worthless."""
    for action in moment.actions:
        if action.outcome in ("passed", "failed", "warned") and action.column != "id":
            assert bool(moment.bad_rows[action.table]) == (action.outcome != "passed"), f"{place}: {action}"


def load(folder: Path) -> Recording:
    kept = json.loads((folder / "truth.json").read_text())
    moments = [
        Moment(
            datetime.fromisoformat(moment["time"]),
            [Action(*action) for action in moment["actions"]],
            {name: [BadRow(*row) for row in rows] for name, rows in moment["bad_rows"].items()},
        )
        for moment in kept["moments"]
    ]
    return Recording(folder, kept["ids"], moments)
