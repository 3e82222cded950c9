"""Looks for the causes of a dataset's symptoms in the results, builds, profiles and definitions in the store."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import NamedTuple

from sqlalchemy import Connection

from qss.causes import symptoms
from qss.causes.evidence import Record, Series
from qss.causes.merging import Found, causes_in
from qss.causes.search import News, Records, Search
from qss.causes.symptoms import Symptom, kind_of, own_troubles
from qss.causes.versions import Reads
from qss.checks.anomalies import is_enabled
from qss.checks.judging import BUILD_SUITE, POLICY_SUITE, CurrentCheck
from qss.checks.quality import judged
from qss.checks.windows import FailureWindow
from qss.model.arrays import Nodes
from qss.model.definitions import DefinitionHistory
from qss.model.records import Result
from qss.monitors.series import Batch, Monitor
from qss.service.mesh.snapshots import Snapshot
from qss.store.mesh import definitions, results, unsettled
from qss.store.monitors import profiles

MAX_SYMPTOMS = 25
"""Of one dataset. A table that has lost its rows fails every check, and each would tell the same story."""


class Diagnosis(NamedTuple):
    searches: list[Search]
    """One for each symptom."""
    causes: list[Found]
    """The likeliest first."""


class CauseFinder:
    """It keeps what it has read, since the searches for one dataset's symptoms cover much the same ground."""

    def __init__(self, db: Connection, snapshot: Snapshot) -> None:
        self._db, self._now, self._tracer, self.mesh = db, snapshot.now, snapshot.tracer(db), snapshot.mesh
        self._records: dict[int, tuple[Reads, Record]] = {}
        self._windows: dict[int, list[FailureWindow]] = {}

    def causes(self, node: int, failing: Sequence[CurrentCheck] | None = None) -> Diagnosis:
        """Of these failed checks and anomalies of a dataset; by default, of all that it has."""
        return self.causes_of(self.symptoms(node, own_troubles(self.mesh, node) if failing is None else failing))

    def causes_of(self, some: Sequence[Symptom]) -> Diagnosis:
        searches = [Search(self.mesh, one, Records(self._read, self._news)) for one in some]
        return Diagnosis(searches, causes_in(searches))

    def symptoms(self, node: int, failing: Sequence[CurrentCheck]) -> list[Symptom]:
        """Of a column's anomalies only the first counts, which is the most telling."""
        distinct: dict[object, CurrentCheck] = {}
        for one in failing:
            distinct.setdefault(one.check.columns if one.anomaly else one.identity, one)
        return [self._symptom(node, one) for one in islice(distinct.values(), MAX_SYMPTOMS)]

    def _symptom(self, node: int, current: CurrentCheck) -> Symptom:
        if current.anomaly:
            monitors = chain(*profiles.monitors_of(self._db, self.mesh.catalog[node].names).values())
            monitor = max((one for one in monitors if one.series == current.anomaly.series), key=lambda one: one.time)
            return symptoms.of_anomaly(node, current, monitor, self._last_normal(monitor), self._now)
        if current.suite == BUILD_SUITE:
            good = [one.finished_at for one in self._tracer.builds_of([node])[node] if one.finished_at < current.time]
            return symptoms.of_failed_build(node, current, max(good, default=None))
        if current.suite == POLICY_SUITE:
            return symptoms.of_deadline(node, current, self._now)
        return symptoms.of_check(node, current, self._windows_of(node))

    def _last_normal(self, monitor: Monitor) -> datetime | None:
        """A monitor whose batches all came at once has seen no earlier state, and gives its own batch's time."""
        if monitor.passed_at != monitor.time:
            return monitor.passed_at
        earlier = profiles.batches_before(self._db, (monitor.dataset, monitor.series), monitor.time, 1)
        return earlier[0].profile.time if earlier else None

    def _read(self, nodes: Collection[int], reads: Reads) -> Mapping[int, Record]:
        def is_read(node: int) -> bool:
            known = self._records.get(node)
            return bool(known and known[0].good_at <= reads.good_at and reads.bad_at <= known[0].bad_at)

        shown = [node for node in nodes if not self.mesh.structure.opted_out[node]]
        if unread := [node for node in shown if not is_read(node)]:
            self._records |= {node: (reads, record) for node, record in self._from_store(unread, reads)}
        return dict.fromkeys(nodes, Record()) | {node: self._records[node][1] for node in shown}

    def _from_store(self, nodes: list[int], reads: Reads) -> Iterator[tuple[int, Record]]:
        db, catalog = self._db, self.mesh.catalog
        names = [name for node in nodes for name in catalog[node].names]
        since, until = reads.good_at, reads.bad_at + self.mesh.policy.defaults.echo_window
        builds, histories = self._tracer.builds_of(nodes), definitions.histories(db, names)
        checked, series = results.between(db, names, since, until), profiles.series_between(db, names, since, until)
        failed = unsettled.names_that_failed(db, names)
        for node in nodes:
            its = catalog[node].names
            windows = self._windows_of(node) if failed.intersection(its) else []
            record = Record(
                builds[node],
                windows + self._failed_builds(node),
                self._passes(node, [one for name in its for one in checked.get(name, ())]),
                [Series(self._watched(node, some), learning) for name in its for some, learning in series[name]],
                _merged([histories[name] for name in its if name in histories]),
            )
            yield node, record

    def _news(self, nodes: Nodes, since: datetime) -> News:
        db, catalog = self._db, self.mesh.catalog
        owner = {name: node for node in nodes.tolist() for name in catalog[node].names}
        names = list(owner)
        failed, detailed = defaultdict(set), self.mesh.qualities.detailed
        for result in unsettled.failures_since(db, names, since):
            for check in (check for check in result.checks if check.may_fail):
                failed[kind_of(check)].add(owner[result.dataset])
        for node in detailed.keys() & owner.values():
            for current in detailed[node].failures:
                failed[kind_of(current.check)].add(node)
        unusual, redefined = profiles.names_with_outliers(db, names, since), definitions.names_changed(db, names, since)
        return News(failed, {owner[name] for name in unusual}, {owner[name] for name in redefined})

    def _windows_of(self, node: int) -> list[FailureWindow]:
        if node not in self._windows:
            self._windows[node] = self._tracer.undecided_windows(node)
        return self._windows[node]

    def _failed_builds(self, node: int) -> list[FailureWindow]:
        quality = self.mesh.qualities.detailed.get(node)
        failing = (*quality.failures, *quality.overridden) if quality else ()
        return [FailureWindow(one, None, one.time, only_errored=False) for one in failing if one.suite == BUILD_SUITE]

    def _passes(self, node: int, some: list[Result]) -> list[CurrentCheck]:
        catalog, policy, passes = self.mesh.catalog, self.mesh.policy, list[CurrentCheck]()
        for result in some:
            passes += (
                one for one in judged(catalog, node, result, (), (), policy, self._now) if result.proves(one.check)
            )
        return passes

    def _watched(self, node: int, batches: list[Batch]) -> list[Batch]:
        """The batches without the outliers of monitors that the policy has switched off."""
        entry, rules = self.mesh.catalog[node], self.mesh.rules(node)
        if not rules.monitors:
            return batches
        return [
            batch._replace(outliers=[one for one in batch.outliers if is_enabled(entry, rules, one.measure)])
            for batch in batches
        ]


def _merged(histories: list[DefinitionHistory]) -> DefinitionHistory:
    """One history for a dataset that has several names."""
    known_since = defaultdict(list)
    for kind, time in (pair for one in histories for pair in one.known_since.items()):
        known_since[kind].append(time)
    return DefinitionHistory(
        {kind: min(times) for kind, times in known_since.items()},
        sorted((change for one in histories for change in one.changes), key=lambda change: change.time),
        {column: copied for one in histories for column, copied in one.copies.items()},
    )
