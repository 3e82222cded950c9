"""The stored results that new ones are weighed against, and what becomes of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection

from qss.checks.partitions import by_outcome, outcome_key, shadows_hold, window_start
from qss.model.records import Result, Retirement
from qss.store.mesh import results, shadows
from qss.store.mesh.results import Identity

Needed = dict[Identity, str | None]
"""The needed results, each with its shadow or None."""


class StoredEvidence:
    """The stored results that some arrivals can affect. Of the shadowed ones, it reads only their own partitions'."""

    def __init__(
        self, db: Connection, arrivals: Mapping[str, list[Result]], retirements: Mapping[str, Sequence[Retirement]]
    ) -> None:
        self._db, self._unshadowed = db, results.unshadowed(db, list(arrivals))
        later = [result for name in self._unshadowed for result in arrivals[name]]
        # A late batch makes its whole run newer, so the run's other batches may count again.
        revived = results.put_aside_in_runs(db, {(one.dataset, one.run) for one in later if one.run})
        shadowed = self._shadowed_beside([*later, *revived], retirements)

        self._was: Needed = {_identity(one): None for some in self._unshadowed.values() for one in some}
        self._was |= {_identity(one): outcome_key(one) for one in shadowed}
        self._revived = set(map(_identity, revived))
        self._others = defaultdict(list)
        for result in *shadowed, *revived:
            self._others[result.dataset].append(result)
        self._window_starts: dict[tuple[str, str], datetime] = {}
        self._replaced: list[tuple[str, str]] = []

    def of(self, name: str) -> list[Result]:
        return [*self._unshadowed.get(name, ()), *self._others.get(name, ())]

    def with_shadows(self, name: str, needed: list[Result], window: timedelta) -> Needed:
        """Give a name's needed results their shadows, and note what follows for those that were not read."""
        found: Needed = dict.fromkeys(map(_identity, needed))
        # A result that names no data source is listed once for each.
        after = by_outcome([*{one.id: one for one in needed}.values()])
        for key, alike in after.items():
            found |= {_identity(one): key for one in alike if one.time < alike[-1].time and shadows.can_cover(one)}
        for key, (*_, newest) in by_outcome(self._unshadowed.get(name, ())).items():
            self._window_starts[name, key] = window_start(newest, needed, window)
            if key not in after or after[key][-1].time < newest.time:
                self._replaced.append((name, key))
        return found

    def save(self, needed: Needed) -> None:
        """Bring the stored results in line with what is now needed."""
        put_aside = dict.fromkeys(self._was.keys() - needed.keys(), False)
        results.set_needed(self._db, put_aside | dict.fromkeys(self._revived & needed.keys(), True))
        was = self._was | dict.fromkeys(self._revived)
        shadows.cast(self._db, {one: needed.get(one) for one, shadow in was.items() if needed.get(one) != shadow})
        shadows.put_aside(self._db, self._window_starts)
        shadows.lift_newest(self._db, self._replaced)

    def _shadowed_beside(self, some: Iterable[Result], retirements: Mapping[str, Sequence[Retirement]]) -> list[Result]:
        """The shadowed results in these partitions, or all of a name's if a retirement has undone its shadows."""
        undone = [name for name, its in retirements.items() if not shadows_hold(self._unshadowed.get(name, ()), its)]
        partitions = {(one.dataset, one.partition) for one in some if one.partition and one.dataset not in undone}
        return results.shadowed_in_partitions(self._db, partitions) + results.shadowed(self._db, undone)


def _identity(result: Result) -> Identity:
    return result.id, result.dataset
