"""Thin history with age: of what only repeats itself, keep a row a week.

Failures, the passes on either side of them, builds, decisions and the audit log are never thinned.
"""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import groupby
from operator import attrgetter, itemgetter

from sqlalchemy import Connection

from qss.model.records import Result
from qss.service.core import Service
from qss.store import thinning
from qss.store.bulk import chunks
from qss.store.mesh import decisions, results, unsettled
from qss.store.outcomes import scoring
from qss.store.thinning import OldResult, OldScore

log = logging.getLogger(__name__)

EVERY = timedelta(weeks=1)
DEFAULT_AGE = timedelta(days=31)
DATASETS_AT_ONCE = 100
ROWS_AT_ONCE = 1_000
RUNS_AT_ONCE = 200

Removal = Callable[[Connection], int]
"""Removes one batch, in a transaction of its own so that other writers get a turn. Returns how many rows it took."""


def thin_when_due(service: Service) -> int:
    """Returns how many results, score changes, profiles and runs were thinned."""
    if service.thin_after == "never":
        return 0
    now = service.clock()
    with service.store.read(consistent=False) as db:
        by_default, last = thinning.schedule(db)
    if not (service.thin_after or by_default) or (last and now - last < EVERY):
        return 0
    with service.store.write(locking=False) as db:
        is_ours = thinning.claim(db, now, now - EVERY)
    if not is_ours or not (last or service.thin_after):  # a new store has nothing old
        return 0
    total, before = 0, now - (service.thin_after or DEFAULT_AGE)
    with service.store.write(locking=False) as db:
        scoring.note_cutoff(db, "thinned_before", before)
    for batches in (_results, _score_changes, _profiles, _runs):
        for remove in batches(service, before):
            if service.shared.stopping.is_set():
                return total
            with service.store.write() as db:
                began = time.monotonic()
                total += remove(db)
            service.shared.stopping.wait(time.monotonic() - began)  # SQLite does not queue other processes' writers
    log.info("thinned", extra={"rows": total})
    return total


def _results(service: Service, before: datetime) -> Iterator[Removal]:
    with service.reading() as (db, snapshot):
        catalog, failed = snapshot.mesh.catalog, unsettled.names_with_failures(db)
        # A failure's window is read from the passes around it, under any of its dataset's names.
        in_use = {name for node in catalog.known(failed) for name in catalog[node].names}
        names = [name for name in results.names_changed_since(db) if name not in in_use]
        cited = {failing.result for decision in decisions.every(db) for failing in decision.covers}
    for some in chunks(names, DATASETS_AT_ONCE):
        series = defaultdict(list)
        with service.store.read() as db:
            for one in thinning.old_results(db, some, before):
                series[one.dataset, one.suite, one.partition].append(one)
            serials = [serial for old in series.values() for serial in _repeated_passes(db, old, cited)]
        for batch in chunks(serials, ROWS_AT_ONCE):
            yield partial(thinning.remove_results, serials=batch, before=before)


def _repeated_passes(db: Connection, series: Sequence[OldResult], cited: set[str]) -> Iterator[int]:
    """The serials of the passes that say the same as the result before, and as a later one of their week."""
    runs = Counter(one.run for one in series)
    inner = [
        trio
        for trio in zip(series, series[1:], series[2:], strict=False)
        if not trio[1].needed and _week(trio[1].time) == _week(trio[2].time) and not _skips_a_week(*trio[:2])
    ]
    for some in chunks(inner):
        stored = results.by_serials(db, [*{one.serial for trio in some for one in trio}])
        said = {serial: _outcomes(result) for serial, result in stored.items()}
        for earlier, one, later in some:
            result = stored[one.serial]
            # It may be the retry that ended a batch's failure, and a late batch makes its whole run count again.
            may_be_retry = result.run and result.batch and runs[result.run] > 1
            is_kept = result.fails or result.reconciles or result.id in cited or may_be_retry
            if not is_kept and said[earlier.serial] == said[one.serial] == said[later.serial]:
                yield one.serial


def _skips_a_week(earlier: OldResult, later: OldResult) -> bool:
    """Without the first pass after such a gap, a backdated failure's window would begin before the gap."""
    return _week(earlier.time) < _week(later.time - timedelta(weeks=1))


def _outcomes(result: Result) -> object:
    checks = {(*one[:3], one.arguments, one.may_fail, result.proves(one)) for one in result.checks}
    return checks, result.data_source, result.partial, result.stage


def _score_changes(service: Service, before: datetime) -> Iterator[Removal]:
    with service.store.read() as db:
        names = thinning.scored_names(db)
    for some in chunks(names, DATASETS_AT_ONCE):
        with service.store.read() as db:
            by_dataset = groupby(thinning.old_scores(db, some, before), attrgetter("dataset"))
        serials = [serial for _, changes in by_dataset for serial in _minor_changes(changes)]
        for batch in chunks(serials, ROWS_AT_ONCE):
            yield partial(thinning.remove_scores, serials=batch)


def _minor_changes(changes: Iterable[OldScore]) -> Iterator[int]:
    """The serials of the score changes that leave the status alone, and are neither a week's lowest nor its last."""
    status = None
    for _, group in groupby(changes, lambda one: _week(one.changed_at)):
        week = [*group]
        lowest = min(week, key=lambda one: (one.trust_score is None, one.trust_score))
        for one in week:
            if one.status == status and one not in (lowest, week[-1]):
                yield one.serial
            status = one.status


def _profiles(service: Service, before: datetime) -> Iterator[Removal]:
    with service.store.read() as db:
        names = thinning.monitored_names(db)
    for some in chunks(names, DATASETS_AT_ONCE):
        yield partial(thinning.remove_profiles, names=some, before=before, now=service.clock())


def _runs(service: Service, before: datetime) -> Iterator[Removal]:
    def thin(keys: list[tuple[str, str]], db: Connection) -> int:
        by_job = groupby(keys, itemgetter(0))
        return sum(thinning.thin_runs(db, job, [id_ for _, id_ in some]) for job, some in by_job)

    keys = [("", "")]
    while keys:
        with service.store.read() as db:
            keys = thinning.old_runs(db, before, keys[-1], RUNS_AT_ONCE)
        if keys:
            yield partial(thin, keys)


def _week(moment: datetime) -> tuple[int, int]:
    return moment.isocalendar()[:2]
