"""What each table is after a step, told from the story and the rows alone. Nothing here asks QSS."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import groupby
from typing import NamedTuple

from tests.truth.recording import Action, Moment
from tests.truth.story import Story, Table

_BUILDS = ("rebuilt", "added", "emptied")


class State(Enum):
    """The first that fits counts. A bad row is caught if it came through a table whose error test failed on it."""

    CAUGHT = "bad: caught, and the test still fails"
    LEFT_BEHIND = "bad: caught, and the test has passed since"
    UNCAUGHT = "bad: no error test has caught the row on its way"
    FAILING = "sound: its own test or build fails"
    SUSPECT = "sound: a cause above fails, and may have reached it"
    UNREACHED = "sound: a cause above fails, and has not reached it"
    UNPROVEN = "sound: built from data that no pass vouches for"
    CLEARED = "sound: evidence complete, after a failure at or above it"
    UNTOUCHED = "sound: evidence complete, and nothing at or above it has failed"


MUST_HOLD = (State.CAUGHT, State.LEFT_BEHIND)
MUST_ALLOW = (State.CLEARED, State.UNTOUCHED)


class _Entry(NamedTuple):
    """An action and its step. A list of these is the log, whose positions stand for time."""

    step: int
    action: Action


@dataclass
class _Failure:
    """An error test, from one pass to the next, with the positions at which it failed or errored between them."""

    table: Table
    column: str | None
    last_pass: int | None
    tries: list[int] = field(default_factory=list)
    next_pass: int | None = None


def states(story: Story, moments: Sequence[Moment]) -> dict[str, State]:
    """The state of each table after the last of these moments."""
    log = [_Entry(step, action) for step, moment in enumerate(moments) for action in moment.actions]
    failures, broken = list(_failures(story, log)), _broken_builds(log)
    failing = {failure.table.name for failure in failures if failure.next_pass is None} | broken
    ever_failed = {entry.action.table for entry in log if entry.action.outcome in ("failed", "errored", "broke")}
    doubted = {name for failure in failures for name in _doubted(story, log, failure)}
    caught = {
        (row.amount, action.table)
        for step, action in log
        if action.outcome == "failed"
        for row in moments[step].bad_rows[action.table]
    }

    def state(name: str) -> State:
        rows, above = moments[-1].bad_rows[name], _at_or_above(story, name)
        if catchers := {table for row in rows for table in row.trail.split() if (row.amount, table) in caught}:
            return State.CAUGHT if catchers & failing else State.LEFT_BEHIND
        if rows:
            return State.UNCAUGHT
        if name in failing:
            return State.FAILING
        if above & failing:
            return State.SUSPECT if name in doubted else State.UNREACHED
        if name in doubted:
            return State.UNPROVEN
        return State.CLEARED if above & ever_failed else State.UNTOUCHED

    return {name: state(name) for name in moments[-1].bad_rows}


def _at_or_above(story: Story, name: str) -> set[str]:
    return {name}.union(*(_at_or_above(story, parent) for parent in story[name].parents))


def _broken_builds(log: list[_Entry]) -> set[str]:
    last = {action.table: action.outcome for _, action in log if action.outcome in ("rebuilt", "added", "broke")}
    return {name for name, outcome in last.items() if outcome == "broke"}


def _failures(story: Story, log: list[_Entry]) -> Iterator[_Failure]:
    runs = sorted((action.test, position) for position, (_, action) in enumerate(log) if action.test)
    for _, of_one_test in groupby(runs, key=lambda run: run[0]):
        last_pass = failure = None
        for _, position in of_one_test:
            action = log[position].action
            if action.outcome in ("failed", "errored"):
                failure = failure or _Failure(story[action.table], action.column, last_pass)
                failure.tries.append(position)
                continue
            if failure:
                failure.next_pass = position
                yield failure
            last_pass, failure = position, None
        if failure:
            yield failure


def _window(log: list[_Entry], failure: _Failure) -> range:
    """The positions at which, for all that the tests tell, the failed table may have been bad."""
    start, end = 0, len(log) + 1 if failure.next_pass is None else failure.next_pass
    if failure.last_pass is not None:  # it vouches for the rest of its own command
        start = next(
            at for at, entry in enumerate([*log, None]) if not entry or entry.step > log[failure.last_pass].step
        )
    builds = [
        at
        for at, (_, action) in enumerate(log)
        if action.table == failure.table.name and action.outcome in _BUILDS and start <= at < end
    ]
    only_errored = all(log[at].action.outcome == "errored" for at in failure.tries)
    if only_errored and failure.next_pass is not None and not builds:
        return range(0)
    if builds and not failure.table.is_computed:  # a pass vouches for the same rows before it, and after it
        start = min(builds[0], failure.tries[0])
        if failure.next_pass is not None and builds[-1] > failure.tries[-1]:
            end = builds[-1]
    return range(start, end)


def _doubted(story: Story, log: list[_Entry], failure: _Failure) -> set[str]:
    """The tables that would hold a bad row now, had the failed table been bad for all of its window."""
    window, built_in_doubt = _window(log, failure), set()

    def is_doubted(name: str, at: int) -> bool:
        if name == failure.table.name:
            return at in window
        return reads_doubted(story[name], at) if story[name].is_computed else name in built_in_doubt

    def reads_doubted(table: Table, at: int) -> bool:
        parents = table.amount_from if failure.column == "amount" else table.parents
        return any(is_doubted(parent, at) for parent in parents)

    for at, (_, action) in enumerate(log):
        if action.outcome in ("rebuilt", "added") and reads_doubted(story[action.table], at):
            built_in_doubt.add(action.table)
        elif action.outcome == "rebuilt":
            built_in_doubt.discard(action.table)
    return {table.name for table in story.tables if is_doubted(table.name, len(log))}
