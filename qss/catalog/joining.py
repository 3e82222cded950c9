"""Groups the lineage records that describe the same dataset."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from qss.catalog.domains import Domains
from qss.catalog.names import Respelling, bare
from qss.model.paths import plain_path
from qss.model.records import Dataset

_Sides = dict[str, set[str]]
"""By source, the keys of the datasets that have one bare name."""


def join(records: list[Dataset], respell: Respelling, domains: Domains) -> tuple[list[list[Dataset]], set[str]]:
    """Return the records grouped by dataset, and the names that two sources share but that could not be joined."""
    plain = _plain_paths(records, respell)

    def key_of(name: str) -> str:
        key = respell(name)
        while key in plain:
            key = plain[key]
        return key

    keys = [key_of(record.name) for record in records]
    if leader := _leaders((key_of(alias), key_of(record.name)) for record in records for alias in record.other_names):
        keys = [leader.get(key, key) for key in keys]
    torn: set[str] = set()
    if len({record.source for record in records}) > 1:
        keys, torn = _join_sources(records, respell, domains, keys)
    joined = defaultdict(list)
    for record, key in zip(records, keys, strict=True):
        joined[key].append(record)
    return list(joined.values()), {record.name for key in torn for record in joined[key]}


def _plain_paths(records: list[Dataset], respell: Respelling) -> dict[str, str]:
    """The plain spelling of each path that is spelled another way."""
    names = (
        respell(name)
        for record in records
        if record.aliases or "/" in record.name
        for name in (record.name, *record.other_names)
    )
    return {name: plain for name in names if (plain := plain_path(name)) != name}


def _join_sources(
    records: list[Dataset], respell: Respelling, domains: Domains, keys: list[str]
) -> tuple[list[str], set[str]]:
    """Each record's key once the sources are joined, and the keys that could not be joined.

    Sources spell one table differently. Equal bare names are one dataset, if each source has just one such.
    """
    alike: dict[str, _Sides] = defaultdict(lambda: defaultdict(set))
    records_of = defaultdict(list)
    for record, key in zip(records, keys, strict=True):
        records_of[key].append(record)
        for name in (record.name, *record.other_names, *record.local_names):
            alike[bare(respell(name))][record.source].add(key)
    links: list[tuple[str, str]] = []
    undecided = []
    shared = (by_source for by_source in alike.values() if len(by_source) > 1)
    for by_source in (part for one in shared for part in _by_claim(one, records_of, respell, domains)):
        if len(by_source) == 1:
            continue
        if all(len(side) == 1 for side in by_source.values()):
            first, *others = (key for side in by_source.values() for key in side)
            links += ((first, other) for other in others)
        else:
            undecided.append(by_source)
    leader = _leaders(links)
    torn: set[str] = set()
    for by_source in undecided:  # an alias may have settled which one is meant
        sides = [{leader.get(key, key) for key in side} for side in by_source.values()]
        if not set.intersection(*sides):
            torn.update(*sides)
    return [leader.get(key, key) for key in keys], torn


def _by_claim(
    by_source: _Sides, records_of: Mapping[str, list[Dataset]], respell: Respelling, domains: Domains
) -> Iterator[_Sides]:
    """Set apart a producer's datasets where the policy gives them to another domain than their namesakes."""
    keys = {key for side in by_source.values() for key in side}
    of_producers = {key for key in keys if all(record.sender for record in records_of[key])}

    def claim(key: str) -> str | None:
        spellings = tuple(respell(name) for one in records_of[key] for name in (one.name, *one.other_names))
        local_names = tuple(name for one in records_of[key] for name in one.local_names)
        return domains.claim_of_names(spellings, local_names)

    claims = {key: claim(key) for key in keys} if of_producers else {}
    if len(set(claims.values()) - {None}) < 2:
        yield by_source
        return
    of_others = {claims[key] for key in keys - of_producers}
    parts: dict[str | None, _Sides] = defaultdict(lambda: defaultdict(set))
    for source, side in by_source.items():
        for key in side:
            parts[None if claims[key] in of_others else claims[key]][source].add(key)
    yield from parts.values()


def _leaders(links: Iterable[tuple[str, str]]) -> dict[str, str]:
    """For each linked name, the one name that stands for all those connected to it."""
    number: dict[str, int] = {}
    ends = [number.setdefault(name, len(number)) for link in links if link[0] != link[1] for name in link]
    if not ends:
        return {}
    from scipy.sparse import csgraph, csr_array  # slow to import, and one source without aliases does not need it

    matrix = csr_array((np.ones(len(ends) // 2), (ends[::2], ends[1::2])), shape=(len(number), len(number)))
    groups = csgraph.connected_components(matrix, directed=False)[1].tolist()
    leader = dict(zip(groups, number, strict=True))
    return {name: leader[group] for name, group in zip(number, groups, strict=True)}
