"""Profiles a feed with and without faults, and makes the sequences of days that a rule is given."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.monitors.faults import Fault
from benchmarks.monitors.feeds import DAY
from ge_actions.profiling.measuring import measure
from qss.documents.monitors import SentBatch
from qss.model.profiles import Profile

UNCOUNTED_DAYS = 42
EVERY = 8


class Day(NamedTuple):
    profile: Profile
    fault: str | None = None
    column: str | None = None


def profiled(rows: pd.DataFrame) -> list[Profile]:
    """What `qss profile --by` sends, a profile for each day."""
    profiles = []
    for batch in map(SentBatch.model_validate, measure(rows, "feed", by=DAY).body["batches"]):
        table = {"rows": batch.rows, "duplicate_share": batch.duplicate_share}
        profile = Profile("feed", "by day", batch.time, batch.time)
        profile.table = {metric: value for metric, value in table.items() if value is not None}
        profile.columns = {column.name: column.metrics for column in batch.columns}
        profile.schema = {column.name: column.type for column in batch.columns}
        profiles.append(profile)
    return profiles


def faulted(rows: pd.DataFrame, faults: dict[str, Fault], seed: int) -> list[Day]:
    """Every day with one fault in it. The faults take turns, and one that can change nothing gives way to the next."""
    random, names = np.random.default_rng(seed), list(faults)
    frames, made = [], {}
    for number, (day, of_day) in enumerate(rows.groupby(DAY)):
        turn = (number + number // EVERY + seed) % len(names)
        for name in names[turn:] + names[:turn]:
            if (result := faults[name](of_day, random)) and len(result.rows):
                frames.append(result.rows)
                made[day.date()] = (name, result.column)
                break
    return [Day(profile, *made.get(profile.time.date(), ())) for profile in profiled(pd.concat(frames))]


def replays(clean: list[Profile], with_faults: list[Day]) -> Iterator[list[Day]]:
    """The feed eight times over, with a fault on every eighth day. Each starts its faults a day later."""
    faulty = {day.profile.time: day for day in with_faults if day.fault}
    for start in range(UNCOUNTED_DAYS, UNCOUNTED_DAYS + EVERY):
        due = {profile.time for profile in clean[start::EVERY]} & faulty.keys()
        yield [faulty[profile.time] if profile.time in due else Day(profile) for profile in clean]
