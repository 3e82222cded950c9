"""What the catalog knows of one dataset, as an object and as a row of bytes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic_core import from_json, to_json

from qss.catalog.names import bare, dataset_glob, folded, is_literal, plainest
from qss.model.paths import is_path
from qss.model.sources.contracts import Contract, Subject

END = b"\xff"
"""Follows a row's id, and the row. No UTF-8 text has this byte."""

_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(slots=True)
class Entry:
    id: str
    spellings: tuple[str, ...]
    """Its id and its aliases, which names and policy patterns are matched against."""
    names: list[str]
    """Every name under which the store holds something of it."""
    sources: tuple[str, ...] = ()
    """The lineage sources that know this dataset."""
    local_names: tuple[str, ...] = ()
    domain: str = ""
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    dropped_at: datetime | None = None
    replaced_at: datetime | None = None
    columns: str | None = None
    """Every column that its sources report, separated by commas."""
    adopted: tuple[str, ...] = ()
    """The names in results that fit it only loosely."""
    candidates: list[str] = field(default_factory=list)
    """For results whose name fits several datasets: the ids of those."""
    contracts: tuple[tuple[Contract, Subject], ...] = ()
    is_torn: bool = False
    """Another source has a dataset of the same name, and the two could not be joined."""
    origin: Literal["lineage", "results", "references"] = "lineage"
    """The strongest kind of name that it has. See `Dataset.is_reference`."""
    by_producer: bool = False
    """Whether it is known only from its own domain's producers, whose word does not reach beyond that domain."""
    references: tuple[str, ...] = ()
    """The names that only readers from other domains use. They are not among its spellings."""
    meanings: dict[str, list[str]] = field(default_factory=dict)
    """For each of its names that is a reference and fits several datasets: a stored name of each."""
    renamed_to: str | None = None
    """If its job has left it: a stored name of the table that it builds now, or an empty text if the job is gone."""

    @classmethod
    def named(cls, name: str, local_names: tuple[str, ...] = ()) -> "Entry":
        """A name on its own, before it is matched."""
        return cls(name, (name,), [name], local_names=local_names)

    @property
    def in_lineage(self) -> bool:
        return bool(self.sources)

    @property
    def known_as(self) -> tuple[str, ...]:
        return (*self.spellings, *self.local_names)

    @property
    def labels(self) -> set[str]:
        """The names that policy patterns match. Guids are left out, or `f*` would claim a sixteenth of all datasets."""
        names = (spelling for spelling in self.known_as if spelling == self.id or not _GUID.fullmatch(spelling))
        labels = {form(name) for name in names for form in (folded, bare)}
        # So that `s3://lake/sales/*` matches the folder whose partitions it means.
        return (
            labels | {f"{folded(self.id)}/", plainest(self.id), f"{plainest(self.id)}/"} if is_path(self.id) else labels
        )

    @property
    def extended_names(self) -> list[str]:
        """The names in its results that have extra parts, such as a database, a namespace or another cluster."""
        return [name for name in self.adopted if not any(plainest(name) in plainest(one) for one in self.known_as)]

    def names_by_table(self) -> list[list[str]]:
        """Its names, grouped by the table that they may mean. `dev.ledger` and `prod.ledger` both fit `ledger`,
        and a pass under one must not clear a failure under the other."""
        extended = self.extended_names
        fullest = folded(max(extended, key=len, default=""))
        agree = all(folded(name) in fullest for name in extended) and any(folded(s) in fullest for s in self.known_as)
        if not extended or agree:
            return [self.names]
        apart = defaultdict(list)
        for name in self.names:
            apart[folded(name) if name in extended else ""].append(name)
        return list(apart.values())

    def is_called(self, stored_name: str) -> bool:
        """Whether one of its stored names settles a question. Another domain's reference to it must not."""
        return self.origin == "references" or stored_name not in self.references

    def is_longer_than(self, name: str) -> bool:
        """Whether it has leading parts that a name which fits it leaves out, apart from a namespace."""
        return all(len(bare(one)) > len(bare(name)) for one in self.known_as if not is_path(one))

    def matches(self, pattern: str) -> bool:
        return pattern == "*" or any(map(dataset_glob(pattern).match, self.labels))

    def as_row(self) -> bytes:
        contracts = [(contract.id, contract.subjects.index(subject)) for contract, subject in self.contracts]
        lists = self.spellings, self.sources, self.local_names, self.owners, self.tags, self.adopted, self.references
        others = self.names, self.domain, self.dropped_at, self.replaced_at, self.columns, self.candidates
        naming = self.is_torn, self.origin, self.by_producer, self.meanings, self.renamed_to
        return self.id.encode() + END + to_json((*others, contracts, naming, *lists)) + END

    @classmethod
    def from_row(cls, row: bytes | bytearray, contracts: Mapping[str, Contract]) -> "Entry":
        id_, facts, _ = row.split(END)
        names, domain, dropped_at, replaced_at, columns, candidates, bound, naming, *lists = from_json(facts)
        spellings, sources, local_names, owners, tags, adopted, references = map(tuple, lists)
        is_torn, origin, by_producer, meanings, renamed_to = naming
        life = dropped_at and datetime.fromisoformat(dropped_at), replaced_at and datetime.fromisoformat(replaced_at)
        promised = tuple((contracts[key], contracts[key].subjects[at]) for key, at in bound) if bound else ()
        described = sources, local_names, domain, owners, tags, *life, columns
        matched = adopted, candidates, promised, is_torn, origin, by_producer, references, meanings
        entry = cls(id_.decode(), spellings, names, *described, *matched)
        entry.renamed_to = renamed_to
        return entry


class Labels:
    """Finds which of some entries a policy's pattern matches."""

    def __init__(self, entries: Iterable[tuple[int, Entry]]) -> None:
        self._by_label = defaultdict(list)
        for key, entry in entries:
            for label in entry.labels:
                self._by_label[label].append(key)

    def matching(self, pattern: str) -> set[int]:
        if is_literal(pattern) and not is_path(pattern):
            return set(self._by_label.get(folded(pattern), ()))
        fits = dataset_glob(pattern).match
        return {key for label, keys in self._by_label.items() if fits(label) for key in keys}
