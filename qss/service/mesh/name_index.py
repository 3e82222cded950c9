"""The catalog around a few names, for a writer that cannot wait for the whole one."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection

from qss.catalog.datasets import Catalog
from qss.catalog.names import Respelling
from qss.policy.rules import Policy
from qss.store.mesh import lineage, results
from qss.store.sources import contracts


class NameIndex:
    """Which stored names bear on which. It only grows, so it may offer too many, and never too few.

    Use it under the store's write lock.
    """

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self._respell = Respelling(policy)
        self._revision = -1
        self._names: dict[str, set[str]] = defaultdict(set)
        self._contracts: dict[str, set[str]] = defaultdict(set)
        self._joined: dict[str, set[str]] = defaultdict(set)

    def catch_up(self, db: Connection, committed: int) -> None:
        if committed != self._revision:
            self.learn(db)
            self._revision = committed

    def learn(self, db: Connection) -> set[str]:
        """Returns the names of the datasets that are new or changed. They need not be committed."""
        for name in results.names_changed_since(db, self._revision):
            self._file(name, [name], self._names)
        for contract in contracts.in_force(db, changed_since=self._revision):
            for subject in contract.subjects:
                self._file(contract.id, subject.names, self._contracts)
        records = lineage.datasets_changed_since(db, self._revision)
        for record in records:
            self._file(record.name, [record.name, *record.other_names, *record.local_names], self._names)
        return {record.name for record in records}

    def catalog(self, db: Connection, names: Iterable[str], arriving: Iterable[str] = ()) -> Catalog:
        """It says of these names what the whole catalog would. `arriving` are those of results not stored yet."""
        stems = waiting = self._respell.stems(names)
        while waiting := {other for one in waiting for other in self._joined.get(one, ())} - stems:
            stems = stems | waiting
        near = [*{name for one in stems for name in self._names.get(one, ())}]
        ids = {id_ for one in stems for id_ in self._contracts.get(one, ())}
        bound = (contract for id_ in sorted(ids) if (contract := contracts.by_id(db, id_)) and not contract.retired)
        records = lineage.datasets_named(db, near)
        loose = set(near) - {name for _, name in records}
        return Catalog.of([*records.values()], {*results.known_names(db, [*loose]), *arriving}, [*bound], self.policy)

    def _file(self, key: str, names: Iterable[str], index: dict[str, set[str]]) -> None:
        first, *others = self._respell.stems(names)
        index[first].add(key)
        for other in others:
            self._joined[first].add(other)
            self._joined[other].add(first)
