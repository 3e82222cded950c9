"""Which domain a dataset belongs to."""

import re
from functools import lru_cache

from qss.catalog.entries import Entry
from qss.catalog.folders import covering, folder_key
from qss.catalog.names import bare, dataset_glob, endings, folded, is_literal, plainest
from qss.model.paths import is_path
from qss.policy.rules import Policy

NO_DOMAIN = "unassigned"

_PORT = re.compile(r":\d+(?=/)")
_FIRST_PART = re.compile(r"([^./]+)[./]")


class Domains:
    """The policy's patterns decide; failing those, a dataset's contract, its source, its dbt folder, or its name."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        # Patterns can come to overlap on a dataset that arrives later. Then the longest wins, and doctor says so.
        claims = [(pattern, name) for name, domain in policy.domains.items() for pattern in domain.datasets]
        self._claims = sorted(claims, key=lambda claim: (len(claim[0]), claim))
        self._literals: dict[str, int] = {}
        globs = []
        for rank, (pattern, _) in enumerate(self._claims):
            if is_literal(pattern) and not is_path(pattern):
                self._literals[folded(pattern)] = rank
            else:
                globs.append(f"(?P<rank{rank}>{dataset_glob(pattern).pattern})")
        self._globs = re.compile("|".join(reversed(globs)) or "(?!)")
        self._folders = {folder_key(one): name for name, domain in policy.domains.items() for one in domain.dbt_folders}
        # Matching asks these of the same few names over and over.
        self.claim_by_ending = lru_cache(maxsize=1_024)(self._claim_by_ending)
        self.claim_of_names = lru_cache(maxsize=1_024)(self._claim_of_names)

    def of(self, entry: Entry, stated: str | None = None) -> str:
        return self.claim(entry) or self._policy.spelling(stated or entry.domain or _domain_in(entry))

    def of_folder(self, folder: str | None) -> str:
        """The domain that lists the closest folder at or above one of a dbt project; empty if none does."""
        keys = covering(folder) if folder and self._folders else ()
        return next((self._folders[key] for key in keys if key in self._folders), "")

    def by_name(self, entry: Entry) -> str:
        return self._policy.spelling(_domain_in(entry))

    def alone(self, name: str, local_names: tuple[str, ...] = ()) -> Entry:
        """The dataset that a respelled name would be if it fitted no other."""
        entry = Entry.named(name, local_names)
        entry.domain = self.of(entry)
        return entry

    def claim(self, entry: Entry) -> str | None:
        """The domain whose pattern in the policy matches it, if any does."""
        ranks = []
        for label in entry.labels if self._claims else ():
            if label in self._literals:
                ranks.append(self._literals[label])
            if match := self._globs.match(label):
                ranks.append(int(str(match.lastgroup).removeprefix("rank")))
        return self._claims[max(ranks)][1] if ranks else None

    def are_apart(self, one: Entry, other: Entry) -> bool:
        """Whether both say where they are, and differ: in a path, or on servers that the policy tells apart."""
        if not all("/" in name for name in (one.id, *other.spellings)):
            return False
        if is_path(one.id) and all(map(is_path, other.spellings)):
            return plainest(one.id) not in map(plainest, other.spellings)
        claims = (self.claim_of_names((name,), one.local_names) for name in (one.id, _PORT.sub("", one.id, count=1)))
        return self.claim_of_names(other.spellings, other.local_names) not in claims

    def _claim_of_names(self, spellings: tuple[str, ...], local_names: tuple[str, ...]) -> str | None:
        return self.claim(Entry(spellings[0], spellings, [], local_names=local_names))

    def _claim_by_ending(self, name: str) -> str | None:
        """The domain that claims the longest ending of a name. `warehouse.sales.orders` ends in one of sales."""
        return next(filter(None, (self.claim(Entry.named(one)) for one in (name, *endings(name)[1:]))), None)


def _domain_in(entry: Entry) -> str:
    name = bare(entry.id)
    if "/" in name or entry.local_names:  # a table's name says more than the path of its files
        tables = (table for table in map(bare, (*entry.local_names, *entry.spellings)) if "/" not in table)
        name = next((table for table in tables if "." in table), name)
    first = _FIRST_PART.match(name)
    return first[1] if first else NO_DOMAIN
