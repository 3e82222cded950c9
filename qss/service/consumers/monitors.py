"""One measure of a dataset through its newest batches, with what its monitor expected of each."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from qss.checks.anomalies import is_enabled
from qss.documents.answers import AnomalyView
from qss.documents.monitors import BatchState, MeasuredBatch, MonitorHistory, MonitorQuery
from qss.incidents.lifecycle import evidence_digest
from qss.model.errors import NotFound
from qss.model.profiles import Measure, is_measured
from qss.model.words import listed
from qss.monitors.bands import Judged, as_judged
from qss.monitors.history import ALWAYS_KEPT, INPUT_ROWS, KEPT_SECONDS, LOOKBACK, History, numbers_of
from qss.monitors.series import Batch, Learner, Monitor
from qss.service.consumers.anomalies import anomalies_of
from qss.service.core import Service
from qss.store.monitors import profiles
from qss.store.monitors.profiles import Key

_NO_LIMIT = 2**63
_AN_INSTANT = timedelta.resolution


def monitor_history(service: Service, query: MonitorQuery) -> MonitorHistory:
    with service.reading() as (db, snapshot):
        mesh, node = snapshot.mesh, snapshot.mesh.find(query.id)
        entry, rules = mesh.catalog[node], mesh.rules(node)
        if not rules.scoring:
            raise NotFound(f"the domain {entry.domain} has opted out of scoring, so its monitors are not shown")
        # A dataset that was renamed has a series under each name. The newest goes on.
        monitors = {one.series: one for one in sorted(snapshot.assess(db, node).monitors, key=lambda one: one.time)}
        if not monitors:
            raise NotFound(f"{entry.id} has no monitor; `qss profile` starts one")
        anomalies = anomalies_of(db, snapshot, node, past=True)
        still_open = [one for one in anomalies if one.state == "open"]
        monitor = _chosen_monitor(monitors, still_open, query)
        history, shown = _batches(db, monitor, query.limit)

    measures = [*{one: None for batch in reversed(shown) for one in numbers_of(batch.profile) if one != INPUT_ROWS}]
    of_series = [one for one in anomalies if one.series == monitor.series]
    measure = _chosen_measure(measures, [one for one in of_series if one.state == "open"], query)
    found = {one.time: one for one in of_series if (one.metric, one.column) == measure}
    judged = as_judged(history, shown, measure, rules.sensitivity) if measure else ()
    is_on = measure is None or is_enabled(entry, rules, measure)
    metric, column = measure or (None, None)
    return MonitorHistory(
        dataset=entry.id,
        domain=entry.domain,
        series=monitor.series,
        metric=metric,
        column=column,
        sensitivity=rules.sensitivity,
        enabled=is_on,
        batches=[_view(one, found.get(one.batch.profile.time)) for one in judged],
        all_series=sorted(monitors),
        columns=[*dict.fromkeys(one.column for one in measures if one.column)],
        metrics=[one.metric for one in measures if one.column == column],
        table_metrics=[one.metric for one in measures if one.column is None],
        anomalies=still_open,
        evidence=evidence_digest(mesh, [node]),
    )


def _chosen_monitor(monitors: dict[str, Monitor], still_open: Sequence[AnomalyView], query: MonitorQuery) -> Monitor:
    """The one that was asked for; else one with an open anomaly; else one of `qss profile`, which has most measures."""
    if query.series is None:
        anomalous = {one.series for one in still_open if _fits(Measure(one.metric, one.column), query)}
        return max(monitors.values(), key=lambda one: (one.series in anomalous, is_measured(one.series), one.time))
    if query.series not in monitors:
        raise NotFound(f"it has no series {query.series!r}; it has: {listed(sorted(monitors))}")
    return monitors[query.series]


def _chosen_measure(
    measures: Sequence[Measure], still_open: Sequence[AnomalyView], query: MonitorQuery
) -> Measure | None:
    """Of those that fit the query, the most telling anomaly's, or the first. None if the series has no numbers."""
    fitting = [one for one in measures if _fits(one, query)]
    if not fitting and (query.metric or query.column):
        asked = " of ".join(filter(None, [query.metric or "metric", query.column]))
        raise NotFound(f"the newest batches of this series have no {asked}")
    anomalous = (Measure(one.metric, one.column) for one in still_open)
    return next((one for one in (*anomalous, *fitting) if one in fitting), None)


def _fits(measure: Measure, query: MonitorQuery) -> bool:
    is_its_column = query.column is None or query.column.casefold() == (measure.column or "").casefold()
    return is_its_column and query.metric in (None, measure.metric)


def _batches(db: Connection, monitor: Monitor, limit: int) -> tuple[History, list[Batch]]:
    """The newest ones, after what the monitor knew when the first of these came."""
    key = monitor.dataset, monitor.series
    newest = profiles.batches_before(db, key, monitor.time + _AN_INSTANT, limit + 1)
    if not (shown := newest[-limit:]):
        return History(), []
    known_until = newest[0].profile.time if len(newest) > limit else shown[0].profile.time - _AN_INSTANT
    return _known_at(db, key, known_until, _stored_history(db, key, shown[0])), shown


def _stored_history(db: Connection, key: Key, first: Batch) -> History:
    """An empty one if another release packed it, or if it has dropped some of the first batch's measures."""
    with suppress(ValueError):
        stored = History.unpacked(profiles.stored_monitors(db, [key[0]])[key].history)
        if numbers_of(first.profile).keys() <= stored.measures.keys():
            return stored
    return History()


def _known_at(db: Connection, key: Key, time: datetime, stored: History) -> History:
    """A monitor's history as it was at a time. Only the batches that it has since forgotten are read."""
    kept = int(stored.times.searchsorted(time.timestamp(), "right"))
    until = datetime.fromtimestamp(stored.times[0], UTC) if kept else time + _AN_INSTANT
    # As many as a history keeps: the recent ones up to LOOKBACK, and at least ALWAYS_KEPT.
    forgotten = profiles.batches_before(db, key, until, LOOKBACK - kept, since=time - timedelta(seconds=KEPT_SECONDS))
    if kept + len(forgotten) < ALWAYS_KEPT:
        forgotten = profiles.batches_before(db, key, until, ALWAYS_KEPT - kept)
    learner = Learner()
    learner.recall(forgotten)
    learner.history.extend(stored, kept)
    return learner.history


def _view(judged: Judged, anomaly: AnomalyView | None) -> MeasuredBatch:
    band = judged.band
    state: BatchState = "learning" if judged.learning else "normal"
    if anomaly:
        state = anomaly.state
    elif band and not band.low <= judged.value <= band.high:
        state = "ignored"
    return MeasuredBatch(
        time=judged.batch.profile.time,
        value=judged.value,
        low=band.low if band else None,
        high=band.high if band and band.high < _NO_LIMIT else None,
        state=state,
        message=anomaly.message if anomaly else None,
    )
