"""Store profiles and judge them. A batch that comes out of order, or has changed, has the later ones judged again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache, partial

from sqlalchemy import Connection

from qss.model.profiles import BY, Profile
from qss.monitors.arrivals import Arrivals
from qss.monitors.history import LOOKBACK, History
from qss.monitors.series import Batch, EndedOutlier, Learner, Monitor, stepped
from qss.store.bulk import chunks
from qss.store.mesh import policies
from qss.store.mesh.changes import next_revision
from qss.store.monitors import ended_anomalies, profiles, untraced_anomalies
from qss.store.monitors.profiles import Key, StoredMonitor

_SOON = timedelta(minutes=15)
"""A batch that is due this soon may have become late in another process's mesh before this write commits."""


def store_profiles(db: Connection, arrivals: Iterable[Profile], now: datetime) -> list[Profile]:
    """Returns those that are new, or have changed."""
    by_series: dict[Key, dict[datetime, Profile]] = defaultdict(dict)
    for profile in arrivals:
        by_series[profile.dataset, profile.series][profile.time] = profile
    news = []
    for keys in chunks(sorted(by_series)):
        stored = profiles.stored_monitors(db, [name for name, _ in keys])
        changes = {key: _changed(db, key, by_series[key], stored.get(key)) for key in keys}
        _judge(db, {key: some for key, some in changes.items() if some}, stored, now)
        news += [batch.profile for some in changes.values() for batch in some]
    return news


def judge_again(db: Connection, batch: Batch, now: datetime) -> None:
    """Store a batch whose acceptances have changed."""
    key = batch.profile.dataset, batch.profile.series
    _judge(db, {key: [batch]}, profiles.stored_monitors(db, [key[0]]), now)


def _changed(
    db: Connection, key: Key, arrived: Mapping[datetime, Profile], stored: StoredMonitor | None
) -> list[Batch]:
    """The arrivals that the store does not have as they are, oldest first."""
    overlaps = stored and min(arrived) <= stored.monitor.time
    known = {one.profile.time: one for one in profiles.batches_from(db, key, min(arrived))} if overlaps else {}
    changed = []
    for time, profile in sorted(arrived.items()):
        if (old := known.get(time)) is None:
            changed.append(Batch(profile))
            continue
        # dbt's results that are read again after a newer manifest can no longer tell which columns they had.
        again = replace(profile, schema=old.profile.schema) if profile.schema is None else profile
        if again != old.profile:
            changed.append(old._replace(profile=again))
    return changed


def _judge(
    db: Connection, changes: Mapping[Key, list[Batch]], stored: Mapping[Key, StoredMonitor], now: datetime
) -> None:
    judged, monitors, ended, were_late = list[Batch](), [], list[EndedOutlier](), list[EndedOutlier]()
    revision, any_late = cache(partial(next_revision, db)), cache(partial(profiles.any_late, db, now + _SOON))
    for key, changed in changes.items():
        before = stored.get(key)
        learner, to_judge = _resumed(db, key, changed, before)
        followed = [learner.follow(one) for one in to_judge]
        monitor, its_ended = stepped(before and before.monitor, [state for _, state in followed])
        judged += [batch for batch, _ in followed]
        ended += its_ended
        if before and followed[0][0].profile.time > before.monitor.time:
            were_late += before.monitor.lateness_ended_by(followed[0][0])
        # A build ends the lateness of its dataset's other names too.
        may_end_lateness = monitor.is_arrival and not monitor.due and any_late()
        is_news = may_end_lateness or _changes_an_answer(before and before.monitor, monitor, now)
        its_revision = revision() if is_news else before.revision if before else 0
        monitors.append(StoredMonitor(monitor, its_revision, learner.history.packed(), learner.arrivals.packed()))
    profiles.save_batches(db, judged)
    profiles.save_monitors(db, monitors)
    if ended and policies.current(db).has_gating_rules:
        ended_anomalies.add(db, ended)
    # An earlier day's rows stay in the table, whatever is rebuilt. The gate warns of those in another way.
    if replaced := [one for one in (*ended, *were_late) if not one.series.startswith(BY)]:
        untraced_anomalies.add(db, replaced)


def _resumed(
    db: Connection, key: Key, changed: Sequence[Batch], stored: StoredMonitor | None
) -> tuple[Learner, Sequence[Batch]]:
    """What had been learned before the first of these batches, and every batch from that one on."""
    if stored is None:
        return Learner(), changed
    if (start := changed[0].profile.time) > stored.monitor.time:
        with suppress(ValueError):  # another release packed it
            history, arrivals = History.unpacked(stored.history), Arrivals.unpacked(stored.arrivals)
            return Learner(history, arrivals, stored.monitor.due, stored.monitor.outliers), changed
    learner = Learner()
    learner.recall(profiles.batches_before(db, key, start, LOOKBACK))
    by_time = {one.profile.time: one for one in (*profiles.batches_from(db, key, start), *changed)}
    return learner, [by_time[time] for time in sorted(by_time)]


def _changes_an_answer(before: Monitor | None, after: Monitor, now: datetime) -> bool:
    """Most batches only put a deadline off. A mesh reads the new one when the old one passes."""
    old, new = before and before.anomalous_from, after.anomalous_from
    if old is None:
        return new is not None
    return old <= (now + _SOON).timestamp() or (new is not None and new < old)
