"""Reads the stored profiles, and makes a history out of what a tool wrote once."""

import re
from datetime import datetime, timedelta

from sqlalchemy import select

from qss.store.monitors import profiles
from qss.store.tables import monitors

_TIME = re.compile(r"\d{4}-\d\d-\d\d(?=T\d\d:)")
_UUID = re.compile(r"[a-f\d]{8}(?=-[a-f\d]{4}-)")


def stored(world, ending=""):
    """The profiles of the datasets whose names end so, by series, oldest first."""
    found = {}
    with world.service.store.read() as db:
        for key in db.execute(select(monitors.c.dataset, monitors.c.series)).all():
            if key.dataset.endswith(ending):
                found.setdefault(key.series, []).extend(
                    one.profile
                    for one in profiles.batches_from(db, tuple(key), datetime.fromisoformat("1970-01-01T00Z"))
                )
    return found


def numbers(world, metric, ending=""):
    """One metric's values, in each series that has it."""
    values = {name: [one.table.get(metric) for one in some] for name, some in stored(world, ending).items()}
    return {name: some for name, some in values.items() if set(some) != {None}}


def on_earlier_days(text, days=28):
    """A run's JSON as if it had been written on each day before, oldest first."""
    for day in range(days, 0, -1):
        moved = _TIME.sub(lambda date, day=day: f"{datetime.fromisoformat(date[0]) - timedelta(day):%F}", text)
        yield _UUID.sub(lambda id_, day=day: f"{day:02x}{id_[0][2:]}", moved)
