"""Two sources' names that may mean one table."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from qss.catalog.entries import Entry
from qss.catalog.names import bare, folded, glob
from qss.catalog.resolving import precedence
from qss.doctor.wording import alias, quoted, some
from qss.documents.reports import Finding
from qss.scoring.mesh import Mesh

_MAX_COMPARED = 20


class _Pair(NamedTuple):
    """Two datasets of different sources that may be one."""

    target: Entry
    other: Entry
    likely: bool
    """Whether one name is the end of the other, so that no part of them disagrees."""


def unjoined(mesh: Mesh) -> Iterator[Finding]:
    """Report names from two sources that may be one table. No failure propagates between them until they are joined."""
    by_rule = defaultdict(list)
    for pair in _pairs([entry for node, entry in mesh.catalog.items() if mesh.listed[node]]):
        by_rule[_rewrite(pair) or alias(pair.target.id, pair.other.names)].append(pair)
    for rule, pairs in by_rule.items():
        target, other, likely = pairs[0]
        message = f"{target.id} ({some(target.sources)}) and {other.id} ({some(other.sources)}) may be one dataset"
        message += f", and so may {len(pairs) - 1:,} more such pairs" * (len(pairs) > 1)
        yield Finding(
            code="unjoined_names",
            level="warning" if likely else "note",
            message=f"{message}; no risk passes between them",
            datasets=[target.id, other.id],
            fix=rule if len(pairs) > 1 else alias(target.id, other.names),
        )


def _pairs(entries: list[Entry]) -> list[_Pair]:
    """The likeliest pair of datasets from different sources, in each group whose names end alike."""
    if len({source for entry in entries for source in entry.sources}) < 2:
        return []
    named = [(bare(name), entry) for entry in entries if entry.in_lineage for name in entry.known_as]
    single_words = {name for name, _ in named if "." not in name}
    alike = defaultdict(list)
    for name, entry in named:
        parts = name.split(".")
        for ending in {".".join(parts[-2:])} | (single_words & {parts[-1]}):
            alike[ending].append((name, entry))
    found = {}
    for group in (group[:_MAX_COMPARED] for group in alike.values() if len(group) > 1):
        group.sort(key=lambda one: precedence(one[1].sources[0]))
        pairs = [
            _Pair(target, other, f".{name}".endswith(f".{other_name}") or other_name.endswith(f".{name}"))
            for (name, target), (other_name, other) in combinations(group, 2)
            if set(target.sources).isdisjoint(other.sources)
        ]
        if best := max(pairs, key=lambda pair: pair.likely, default=None):
            found[best.target.id, best.other.id] = best
    return list(found.values())


def _rewrite(pair: _Pair) -> str | None:
    """A `rewrite` rule that joins the pair and the rest of their schema, or None if no safe one exists."""
    table = bare(pair.other.id).rpartition(".")[2]
    patterns = []
    for name in (pair.other.id, pair.target.id):
        start = name.lower().rpartition("@")[0].rfind(table) if "@" in name else name.lower().rfind(table)
        if start < 0 or "*" in name:
            return None
        patterns.append(f"{name[:start]}*{name[start + len(table) :]}")
    match, to = patterns
    if pair.other.names != [pair.other.id] or glob(match).match(folded(pair.target.id)):
        return None
    return f"defaults:\n  rewrite:\n    - {{match: {quoted(match)}, to: {quoted(to)}}}"
