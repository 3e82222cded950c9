"""Takes the profiles that `qss profile` has measured, and says what the monitors make of them."""

from collections import Counter
from datetime import datetime

from sqlalchemy import Connection

from ge_actions.batches import partition_pattern
from qss.checks.anomalies import unretired
from qss.documents.monitors import ProfileReport, SentBatch, SentProfiles
from qss.model.errors import InvalidInput
from qss.model.limits import CLOCK_TOLERANCE, MAX_CLOCK_LEAD, MAX_LISTED
from qss.model.paths import split_partition
from qss.model.profiles import NEW_DAYS, Profile, TableMetric, measured_series
from qss.model.sources.intake import Records
from qss.model.times import time_text
from qss.scoring.mesh import Mesh
from qss.service.consumers.anomalies import anomalies_of
from qss.service.core import Service
from qss.service.producers.edited_columns import add_edited_columns
from qss.service.producers.ingest import store
from qss.service.producers.input_rows import add_input_rows
from qss.service.producers.rewritten_days import days_held_back
from qss.store.monitors import profiles


def post_profiles(service: Service, sent: SentProfiles) -> ProfileReport:
    now, (name, partition) = service.clock(), split_partition(sent.dataset)
    series = measured_series(sent.by, partition_pattern(partition or ""))
    arrivals = [as_profile(name, series, batch, sent.by is not None, now) for batch in sent.batches]
    times = {one.time for one in arrivals}
    if len(times) < len(arrivals):
        raise InvalidInput("two batches have the same time; give each its own `time`")
    newest = max(arrivals, key=lambda one: one.time)
    with service.reading() as (db, snapshot):
        _spell_columns_as_before(db, arrivals, now)
        add_input_rows(db, snapshot.mesh, arrivals)
        add_edited_columns(db, snapshot.mesh.catalog, newest)
        landed = _new_day(db, newest) if sent.by is not None else []
    held_back = {one.time for one in days_held_back(service, arrivals)}
    taken = [one for one in arrivals if one.time not in held_back]
    changed = max(store(service, Records(profiles=taken + landed)).profiles - len(landed), 0)

    with service.reading() as (db, snapshot):
        node = snapshot.mesh.catalog.node(name)
        (monitor,) = (one for one in profiles.monitors_of(db, [name])[name] if one.series == series)
        found = anomalies_of(db, snapshot, node, past=True)
    its_own = [one for one in found if one.series in (series, NEW_DAYS + series)]
    is_open = any(one.state == "open" for one in its_own)
    notices = _notices(snapshot.mesh, node)
    if not unretired([monitor], snapshot.history.retirements.get(node, ())):
        notices.append("this series was retired, so its anomalies do not count until a new or changed batch comes")
    if held_back:
        notices.append(f"{len(held_back):,} earlier days have changed too, and the newest was judged by what they had")
    if monitor.time > max(times):
        notices.append(f"the state is that of a newer batch, of {time_text(monitor.time)}, which this source lacks")
    return ProfileReport(
        dataset=snapshot.mesh.catalog[node].id,
        batches=changed,
        unchanged=len(arrivals) - changed,
        state="anomalous" if is_open else "learning" if monitor.learning else "normal",
        anomalies=[one for one in its_own if one.time in times or one.state == "open"][:MAX_LISTED],
        notices=notices,
    )


def _spell_columns_as_before(db: Connection, arrivals: list[Profile], now: datetime) -> None:
    """A column whose name comes in another letter case keeps its history, which is found by the name."""
    newest = profiles.batches_before(db, (arrivals[0].dataset, arrivals[0].series), now + MAX_CLOCK_LEAD, 1)
    known = (newest[0].profile.schema or {}) if newest else {}
    for one in arrivals:
        schema = one.schema or {}
        gone = {name.casefold(): name for name in known if name not in schema}
        spelled = {name: name if name in known else gone.pop(name.casefold(), name) for name in schema}
        one.columns = {spelled[name]: metrics for name, metrics in one.columns.items()}
        one.schema = {spelled[name]: kind for name, kind in schema.items()} or None


def as_profile(name: str, series: str, batch: SentBatch, is_a_day: bool, now: datetime) -> Profile:
    time = batch.time or now
    # A batch of the future would stay the newest, and hide every real one. A day begins earlier further east.
    if time > now + (MAX_CLOCK_LEAD if is_a_day else CLOCK_TOLERANCE):
        raise InvalidInput(f"the batch of {time_text(time)} lies in the future")
    if twice := [name for name, count in Counter(one.name for one in batch.columns).items() if count > 1]:
        raise InvalidInput(f"a batch has two columns called {twice[0]!r}")
    shares = [
        ("duplicate_share", batch.duplicate_share or 0),
        *(x for one in batch.columns for x in one.metrics.items()),
    ]
    if too_large := [metric for metric, value in shares if metric.endswith("_share") and value > 1]:
        raise InvalidInput(f"{too_large[0]} is a share, and runs from 0 to 1")

    table: dict[TableMetric, float] = {"rows": batch.rows}
    if batch.duplicate_share is not None:
        table["duplicate_share"] = batch.duplicate_share
    columns = {one.name: one.metrics for one in batch.columns if one.metrics}
    schema = {one.name: one.type for one in batch.columns} or None
    return Profile(name, series, time if is_a_day else min(time, now), now, table, columns, schema)


def _new_day(db: Connection, newest: Profile) -> list[Profile]:
    """The arrival of a day that the table did not have. A table that gets no more days is then late, and not normal."""
    known = profiles.monitors_by_day(db, [newest.dataset])
    if not any(one.series == newest.series and one.time < newest.time for one in known):
        return []
    return [Profile(newest.dataset, NEW_DAYS + newest.series, newest.received_at, newest.received_at, is_arrival=True)]


def _notices(mesh: Mesh, node: int) -> list[str]:
    entry = mesh.catalog[node]
    applies = {
        f"the domain {entry.domain} has opted out of scoring, so no anomaly counts": not mesh.rules(node).scoring,
        f"{entry.id} was dropped, so its anomalies count only while something is built from it": entry.dropped_at,
        f"{entry.id} fits several datasets, so its anomalies count against each; see `qss doctor`": entry.candidates,
        f"{entry.id} is in no lineage, so its anomalies make nothing suspect; see `qss doctor`": (
            not entry.in_lineage and not entry.candidates and len(mesh.graph.upstream)
        ),
    }
    return [notice for notice, holds in applies.items() if holds]
