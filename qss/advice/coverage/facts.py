"""What coverage needs to know of one dataset: its columns, their checks, and how much it matters."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from qss.advice.coverage.strength import Strength, strength_of, why_idle
from qss.catalog.entries import Entry
from qss.checks.judging import BUILD_SUITE, MONITOR_SUITE, POLICY_SUITE, SET_ASIDE_SUITE, CurrentCheck
from qss.documents.coverage import IdleReason
from qss.model.arrays import Flags, numbers
from qss.model.columns import WHOLE, column_key
from qss.model.records import Check
from qss.scoring.mesh import Mesh

IMPORTANT = 10
"""An exposure or a critical dataset weighs as much as this many others."""

_OWN_SUITES = (POLICY_SUITE, BUILD_SUITE, SET_ASIDE_SUITE, MONITOR_SUITE)


class Columns(NamedTuple):
    """The keys of the columns that are known of a dataset, apart from those that only column maps name."""

    names: tuple[str, ...] = ()
    are_all: bool = False
    aliases: tuple[str, ...] = ()
    """The names that its SQL seems to read from its inputs, and that are no columns."""


class Checked(NamedTuple):
    """What a dataset's checks do for its columns. WHOLE stands for the checks that name none."""

    strengths: tuple[tuple[str, Strength], ...] = ()
    idle: tuple[tuple[str, IdleReason], ...] = ()
    """The columns with a check that protects nothing."""
    unplaced: int = 0
    """How many checks of values name no column."""


class DatasetFacts(NamedTuple):
    columns: Columns = Columns()
    checked: Checked = Checked()
    weight: int = 0
    """What a fault that reaches it counts for."""
    gets_advice: bool = False
    is_unowned: bool = False


def dataset_facts(
    mesh: Mesh, node: int, checks: Sequence[CurrentCheck], observed: Columns, aliases: Iterable[str], now: datetime
) -> DatasetFacts:
    """`checks` are the `reported` ones. Those of a domain that has opted out hold nothing, and so protect nothing."""
    entry = mesh.catalog[node]
    if not mesh.listed[node] or entry.candidates:  # the second is a name that fits several datasets
        return DatasetFacts()
    is_scored, is_exposure = not mesh.structure.opted_out[node], _is_exposure(entry)
    checks = checks if is_scored else []
    return DatasetFacts(
        columns=_columns(entry, observed, checks)._replace(aliases=tuple(sorted(aliases))),
        checked=_checked(checks, now - mesh.rules(node).stale_after),
        weight=IMPORTANT if is_exposure or mesh.is_critical(node) else 1,
        gets_advice=gets_advice(mesh, node),
        is_unowned=is_scored and not mesh.owners(node),
    )


def gets_advice(mesh: Mesh, node: int) -> bool:
    """Whether a dataset can have checks that count."""
    entry = mesh.catalog[node]
    return bool(mesh.listed[node]) and not (entry.candidates or mesh.structure.opted_out[node] or _is_exposure(entry))


def members(mesh: Mesh, domain: str | None) -> Flags:
    """A domain's datasets, or all."""
    among = np.full(len(mesh.catalog), domain is None)
    among[mesh.catalog.members.get(domain or "", numbers())] = True
    return among


def reported(checks: Iterable[CurrentCheck]) -> list[CurrentCheck]:
    """The checks that a team runs, without those that QSS adds itself."""
    return [one for one in checks if one.suite not in _OWN_SUITES]


def next_stale_at(checks: Iterable[CurrentCheck], stale_after: timedelta, now: datetime) -> datetime | None:
    """When the next of these checks goes stale, unless it runs again."""
    times = {one.time + stale_after for one in checks}
    return min((time for time in times if time >= now), default=None)


def _is_exposure(entry: Entry) -> bool:
    is_of_dbt = any(source.partition(":")[0] == "dbt" for source in entry.sources)
    return is_of_dbt and any(name.startswith("exposure.") for name in entry.names)


def _columns(entry: Entry, observed: Columns, checks: Sequence[CurrentCheck]) -> Columns:
    """A whole schema settles it, since a check may name a column that is gone."""
    if entry.columns:
        return Columns(tuple(sorted(set(entry.columns.split(",")) - {WHOLE, ""})), are_all=True)
    if observed.are_all:
        return observed
    named = {column for one in checks for column in _keys(one.check)}
    return Columns(tuple(sorted(named.union(observed.names) - {WHOLE})))


def _checked(checks: Sequence[CurrentCheck], stale_before: datetime) -> Checked:
    strengths: dict[str, Strength] = {}
    idle: list[tuple[str, IdleReason]] = []
    unplaced = 0
    for current in checks:
        reason, strength, columns = why_idle(current, stale_before), strength_of(current.check), _keys(current.check)
        unplaced += WHOLE in columns and not reason
        for column in columns:
            if reason:
                idle.append((column, reason))
            else:
                its_strength = Strength.BASIC if column == WHOLE else strength
                strengths[column] = max(its_strength, strengths.get(column, Strength.NONE))
    return Checked(tuple(sorted(strengths.items())), tuple(sorted(set(idle))), unplaced)


def _keys(check: Check) -> list[str]:
    """A check on an ephemeral model names that model's columns, which this dataset may not have."""
    return [*map(column_key, check.columns)] if check.columns and check.concerns != "inputs" else [WHOLE]
