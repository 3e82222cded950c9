"""The monitors of the benchmark mesh. A few kinds of table are judged for real, and the others get a copy."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache

from sqlalchemy import Connection

from benchmarks.mesh import documents
from benchmarks.mesh.history import COLUMNS, PROFILED_NIGHTS, History, Table, id_of
from qss.documents.monitors import SentBatch
from qss.model.profiles import WHOLE_TABLE, Profile
from qss.model.records import Build
from qss.monitors.series import Batch, Learner
from qss.service.producers.profiles import as_profile
from qss.sources.profiles import build_profiles
from qss.store.monitors import profiles
from qss.store.monitors.profiles import StoredMonitor


def add_monitors(db: Connection, history: History, some: Sequence[Table], revision: int) -> None:
    """For each table, that of its builds and that of `qss profile`. Only a series' newest profile is stored."""
    batches, monitors = [], []
    for table in some:
        last, name = history.runs(table)[-1], id_of(table.name)
        for batch, stored in (_of_builds(last.finished_at), _measured(last.checked_at, table.anomaly)):
            batches.append(batch._replace(profile=replace(batch.profile, dataset=name)))
            monitors.append(stored._replace(monitor=stored.monitor._replace(dataset=name), revision=revision))
    profiles.save_batches(db, batches)
    profiles.save_monitors(db, monitors)


@cache
def _of_builds(last: datetime) -> tuple[Batch, StoredMonitor]:
    times = (last - timedelta(days=ago) for ago in reversed(range(PROFILED_NIGHTS)))
    schema = dict.fromkeys(COLUMNS, "string")
    return _judged([one for time in times for one in build_profiles(Build("", "", time, time), time, schema=schema)])


@cache
def _measured(last: datetime, anomaly: str | None) -> tuple[Batch, StoredMonitor]:
    sent = map(SentBatch.model_validate, documents.batches(last, anomaly))
    return _judged([as_profile("", WHOLE_TABLE, one, False, last) for one in sent])


def _judged(series: list[Profile]) -> tuple[Batch, StoredMonitor]:
    learner = Learner()
    *_, (batch, monitor) = (learner.follow(Batch(one)) for one in series)
    return batch, StoredMonitor(monitor.after(None), 0, learner.history.packed(), learner.arrivals.packed())
