"""Which domain a dataset belongs to."""

import re

from qss.catalog.entries import Entry
from qss.catalog.names import bare, dataset_glob, folded, is_literal
from qss.model.paths import is_path
from qss.policy.rules import Policy

NO_DOMAIN = "unassigned"

_FIRST_PART = re.compile(r"([^./]+)[./]")


class Domains:
    """The policy's patterns decide; failing those, a dataset's contract or source; failing those, its name."""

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

    def of(self, entry: Entry, stated: str | None = None) -> str:
        return self.claim(entry) or self._policy.spelling(stated or entry.domain or _domain_in(entry))

    def claim(self, entry: Entry) -> str | None:
        """The domain whose pattern in the policy matches it, if any does."""
        ranks = []
        for label in entry.labels if self._claims else ():
            if label in self._literals:
                ranks.append(self._literals[label])
            if match := self._globs.match(label):
                ranks.append(int(str(match.lastgroup).removeprefix("rank")))
        return self._claims[max(ranks)][1] if ranks else None


def _domain_in(entry: Entry) -> str:
    name = bare(entry.id)
    if "/" in name or entry.local_names:  # a table's name says more than the path of its files
        tables = (table for table in map(bare, (*entry.local_names, *entry.spellings)) if "/" not in table)
        name = next((table for table in tables if "." in table), name)
    first = _FIRST_PART.match(name)
    return first[1] if first else NO_DOMAIN
