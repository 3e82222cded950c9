"""The catalog around a few names, as a writer sees it before it commits."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from sqlalchemy import Connection

from qss.catalog.datasets import Catalog
from qss.catalog.names import Respelling
from qss.catalog.namesakes import require_few_loose_fits
from qss.store.mesh import lineage, results, senders
from qss.store.sources import contracts

_FEW = 20


class NameIndex:
    """Which names bear on which: the committed ones, and those of one transaction. It may offer too many, and never
    too few. Use it under the store's write lock."""

    def __init__(self, committed: Catalog, revision: int) -> None:
        """`revision` is the store's before this transaction's writes."""
        self.committed, self._revision, self._respell = committed, revision, Respelling(committed.policy)
        self._spellings: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        """By stem: a written name, followed by its other spellings."""
        self._contracts: set[str] = set()
        self._written: set[str] = set()

    def learn(self, db: Connection) -> set[str]:
        """Take in what the transaction has written. Returns the names of the datasets that are new or changed."""
        records = lineage.datasets_changed_since(db, self._revision)
        written = [(one.name, *one.other_names, *one.local_names) for one in records]
        for names in (*written, *zip(results.names_changed_since(db, self._revision))):
            for stem in self._respell.stems(names):
                self._spellings[stem].add(names)
        self._contracts = {contract.id for contract in contracts.in_force(db, changed_since=self._revision)}
        self._written = {record.name for record in records}
        return self._written

    def catalog(self, db: Connection, names: Iterable[str], arriving: Collection[str] = ()) -> Catalog:
        """It says of these names what the whole catalog would. `arriving` are those of results not stored yet."""
        stored, seen, spellings = set[str](), set[str](), set(names)
        while spellings := spellings - seen:
            seen |= spellings
            entries = [self.committed[node] for node in self.committed.near(spellings)]
            written = {one for stem in self._respell.stems(spellings) for one in self._spellings.get(stem, ())}
            stored.update(*(entry.names for entry in entries), (one[0] for one in written))
            spellings = stored.union(*(entry.known_as for entry in entries), *written)
        ids = self._contracts.union(contract.id for contract in self.committed.contracts_near(seen))
        bound = [one for id_ in sorted(ids) if (one := contracts.by_id(db, id_)) and not one.retired]
        records = lineage.datasets_named(db, [*stored])
        result_names = dict.fromkeys(arriving) | senders.of_results(db, [*stored])
        if len(arriving) + len(self._written) > _FEW:  # a small write is never refused for what others have stored
            require_few_loose_fits([*records.values()], result_names)
        return Catalog.of([*records.values()], result_names, bound, self.committed.policy)
