"""Names that did not match as their authors meant, each with the lines of policy that would settle it."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from qss.catalog.datasets import Entry, precedence
from qss.catalog.names import bare, folded, glob
from qss.documents.reports import Finding
from qss.scoring.mesh import Mesh

_MAX_SUGGESTED = 50  # finding the nearest names reads every id
_MAX_COMPARED = 20


class _Pair(NamedTuple):
    """Two datasets of different sources that may be one."""

    target: Entry
    other: Entry
    likely: bool
    """One name is the end of the other, so no part of them disagrees."""


def unmatched_results(mesh: Mesh) -> Iterator[Finding]:
    strays = [entry for node, entry in enumerate(mesh.catalog.entries) if not entry.in_lineage and mesh.listed[node]]
    for count, entry in enumerate(strays):
        if entry.candidates:
            code, guesses = "ambiguous_name", entry.candidates
            message = f"results for {entry.id} fit {some(guesses)}; say which with an alias in the policy"
        else:
            code = "unmatched_name"
            guesses = mesh.catalog.nearest(entry.id, in_lineage=True) if count < _MAX_SUGGESTED else []
            message = f"results for {entry.id} match no lineage, so its failures reach nothing{_nearest(guesses)}"
        fix = _alias(guesses[0], entry.names) if guesses else None
        yield Finding(code=code, level="warning", message=message, datasets=[entry.id, *guesses], fix=fix)


def unmatched_contracts(mesh: Mesh) -> Iterator[Finding]:
    for count, (contract, subject) in enumerate(mesh.catalog.uncovered):
        name = subject.names[0]
        guesses = mesh.catalog.ids(sorted(mesh.catalog.fits(name)))
        guesses = guesses or (mesh.catalog.nearest(name) if count < _MAX_SUGGESTED else [])
        message = f"{name} in the contract {contract.id} matches no one dataset, so it is not judged{_nearest(guesses)}"
        fix = _alias(guesses[0], [name]) if guesses else None
        yield Finding(code="unmatched_contract", level="warning", message=message, datasets=guesses, fix=fix)


def look_alikes(mesh: Mesh) -> Iterator[Finding]:
    alike = defaultdict(list)
    for entry in mesh.catalog.entries:
        if entry.dropped_at is None:
            alike[folded(entry.id)].append(entry.id)
    for ids in alike.values():
        if len(ids) > 1:
            message = f"{some(ids)} count as separate datasets; if they are one, give it an alias in the policy"
            fix = _alias(ids[0], ids[1:])
            yield Finding(code="look_alike_names", level="warning", message=message, datasets=ids, fix=fix)


def loose_matches(mesh: Mesh) -> Iterator[Finding]:
    for entry in mesh.catalog.entries:
        if names := entry.extended_names:
            message = f"what is reported for {some(names)} counts for {entry.id}"
            if len(entry.strands()) == 1:
                yield Finding(code="loose_match", level="note", message=message, datasets=[entry.id])
            else:
                message += ". These may be different tables, so the worst counts; settle it with aliases in the policy"
                yield Finding(code="conflicting_names", level="warning", message=message, datasets=[entry.id])


def unjoined(mesh: Mesh) -> Iterator[Finding]:
    """No failure crosses the gap between two sources' names for one table."""
    by_rule = defaultdict(list)
    for pair in _pairs([entry for node, entry in enumerate(mesh.catalog.entries) if mesh.listed[node]]):
        by_rule[_rewrite(pair) or _alias(pair.target.id, pair.other.names)].append(pair)
    for rule, pairs in by_rule.items():
        target, other, likely = pairs[0]
        message = f"{target.id} ({some(target.sources)}) and {other.id} ({some(other.sources)}) may be one dataset"
        message += f", and so may {len(pairs) - 1:,} more such pairs" * (len(pairs) > 1)
        yield Finding(
            code="unjoined_names",
            level="warning" if likely else "note",
            message=f"{message}; no risk passes between them",
            datasets=[target.id, other.id],
            fix=rule if len(pairs) > 1 else _alias(target.id, other.names),
        )


def _pairs(entries: list[Entry]) -> list[_Pair]:
    """The likeliest two among those whose names end alike."""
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
    """A rule for the tables of one schema, if one can respell the other's name and leave the target's alone."""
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
    return f"defaults:\n  rewrite:\n    - {{match: {_quoted(match)}, to: {_quoted(to)}}}"


def _alias(dataset: str, names: Iterable[str]) -> str:
    return f"defaults:\n  aliases:\n    {_quoted(dataset)}: [{', '.join(map(_quoted, names))}]"


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def _nearest(ids: list[str]) -> str:
    return f"; nearest: {some(ids)}" if ids else ""


def some(names: Iterable[str]) -> str:
    names = list(names)
    if len(names) > 5:
        return f"{', '.join(names[:5])} and {len(names) - 5} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
