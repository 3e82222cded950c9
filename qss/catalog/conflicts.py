"""Contradictions between the sections of a policy, which show before any dataset exists."""

import re
from collections import defaultdict
from collections.abc import Iterator

from qss.catalog.folders import folder_key
from qss.catalog.names import folded, glob, is_literal
from qss.policy.rules import Policy


def conflicts(policy: Policy) -> Iterator[str]:
    yield from _overlapping_claims(policy)
    yield from _shared_folders(policy)
    yield from _contradicting_aliases(policy)


def _overlapping_claims(policy: Policy) -> Iterator[str]:
    claims = [(name, pattern) for name, domain in policy.domains.items() for pattern in domain.datasets]
    first_claims = {folded(pattern): (name, pattern) for name, pattern in reversed(claims)}
    # By their text before the first wildcard and then by domain, so that few are tried on each claim.
    wildcards: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, pattern in claims:
        if not is_literal(pattern):
            wildcards[re.split(r"[*?]", folded(pattern))[0]][name].append(pattern)
    for domain, pattern in claims:
        text = folded(pattern)
        alike = (pair for end in range(len(text) + 1) for pair in wildcards.get(text[:end], {}).items())
        covering = ((name, wild) for name, some in alike if name != domain for wild in some if glob(wild).match(text))
        for other, other_pattern in (first_claims[text], *covering):
            if other != domain:
                yield (
                    f"domains.{domain}.datasets: {pattern!r} is also claimed by the domain {other}, "
                    f"with {other_pattern!r}; two domains cannot claim one dataset"
                )


def _shared_folders(policy: Policy) -> Iterator[str]:
    first: dict[str, str] = {}
    for name, domain in policy.domains.items():
        for folder in domain.dbt_folders:
            if (other := first.setdefault(folder_key(folder), name)) != name:
                yield f"domains.{name}.dbt_folders: {folder!r} is also listed by the domain {other}"


def _contradicting_aliases(policy: Policy) -> Iterator[str]:
    sections = [policy.defaults, *policy.domains.values()]
    pairs = [(alias, id_) for section in sections for id_, aliases in section.aliases.items() for alias in aliases]
    meanings = {folded(dataset): dataset for _, dataset in pairs}
    for alias, dataset in pairs:
        meaning = meanings.setdefault(folded(alias), dataset)
        if meaning != dataset:
            yield f"aliases: {alias!r} would mean both {meaning!r} and {dataset!r}"
