"""Which names in lineage are one dataset."""

from collections import defaultdict

from qss.catalog.names import Respelling, bare
from qss.model.paths import plain_path
from qss.model.records import Dataset


class _Groups:
    """Union-find over names."""

    def __init__(self) -> None:
        self._leader: dict[str, str] = {}

    def root(self, name: str) -> str:
        root = name
        while root in self._leader:
            root = self._leader[root]
        while name != root:
            self._leader[name], name = root, self._leader[name]
        return root

    def merge(self, one: str, other: str) -> None:
        one, other = self.root(one), self.root(other)
        if one != other:
            self._leader[one] = other


def join(records: list[Dataset], respell: Respelling) -> tuple[list[list[Dataset]], set[str]]:
    """The groups, and the names that another source shares but that could not be joined to it."""
    groups = _Groups()
    for record in records:
        for alias in record.other_names:
            groups.merge(respell(alias), respell(record.name))
        for name in (record.name, *record.other_names) if record.aliases or "/" in record.name else ():
            groups.merge(plain_path(respell(name)), respell(name))
    torn = _join_sources(records, respell, groups) if len({record.source for record in records}) > 1 else set()
    joined = defaultdict(list)
    for record in records:
        joined[groups.root(respell(record.name))].append(record)
    return list(joined.values()), {record.name for root in torn for record in joined[groups.root(root)]}


def _join_sources(records: list[Dataset], respell: Respelling, groups: _Groups) -> set[str]:
    """Sources spell one table differently. Equal bare names are one dataset, if each source has just one such."""
    alike: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for record in records:
        root = groups.root(respell(record.name))
        for name in (record.name, *record.other_names, *record.local_names):
            alike[bare(respell(name))][record.source].add(root)
    undecided = []
    for by_source in alike.values():
        first, *others = (root for roots in by_source.values() for root in roots)
        if all(len(roots) == 1 for roots in by_source.values()):
            for other in others:
                groups.merge(other, first)
        elif len(by_source) > 1:
            undecided.append(by_source)
    torn: set[str] = set()
    for by_source in undecided:  # an alias may have settled which one is meant
        sides = [set(map(groups.root, roots)) for roots in by_source.values()]
        if not set.intersection(*sides):
            torn.update(*sides)
    return torn
