"""Tells from two manifests of a project which models were renamed. dbt does not record it, and nothing is guessed."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import TypeVar

from qss.model.records import Check, Job
from qss.model.sources.dbt import Project
from qss.model.sources.dbt_models import name_in
from qss.sources.dbt.sketches import likeness

ALIKE = 0.7
"""The share of its words that an edited model must have kept."""
_MOST_SIBLINGS = 100
"""With more models than this on the same inputs, an edited one is not looked for among them."""
_VERSION = re.compile(r"^(model\.[^.]+\.[^.]+)\.v.+")

Inputs = Mapping[str, Sequence[str]]
"""The tables that each model reads, by unique_id."""
Item = TypeVar("Item")


class RenameFinder:
    """Pairs the models, seeds and snapshots of one manifest with those of the next, by the surest sign first."""

    def __init__(self, old: Project, new: Project) -> None:
        self._old, self._new = old, new
        self._refused = {id_ for id_, name in new.renamed_from.items() if not name} - _refused_before(old)
        self._gone = old.tables.keys() - new.tables.keys()
        self._arrived = new.tables.keys() - old.tables.keys() - self._refused
        self._pairs: dict[str, str] = {}
        self.unsure: list[str] = []
        """The models that are gone, and whose code is in a new one, but not in that alone."""

    def find(self, old_jobs: Iterable[Job], new_jobs: Iterable[Job]) -> dict[str, str]:
        """The new unique_id of each that has another id or another table."""
        old, new = self._old, self._new
        self._take(self._stated())
        self._take(only_matches(self._gone, self._arrived, old.tables.get, new.tables.get))
        self._take(self._with_the_same_code())
        self._take(self._first_versions())
        kept = (old.tables.keys() & new.tables.keys()) - self._pairs.keys() - {*self._pairs.values()} - self._refused
        self._take({id_: id_ for id_ in kept if old.tables[id_] != new.tables[id_]})
        if self._gone and self._arrived:
            self._take_edited(*({job.key: job.inputs for job in jobs} for jobs in (old_jobs, new_jobs)))
        codes = {new.checksums.get(id_) for id_ in self._arrived} - {None}
        self.unsure = sorted(id_ for id_ in self._gone if old.checksums.get(id_) in codes)
        return dict(sorted(self._pairs.items()))

    def _take(self, pairs: Mapping[str, str]) -> None:
        self._pairs |= pairs
        self._gone.difference_update(pairs)
        self._arrived.difference_update(pairs.values())

    def _stated(self) -> dict[str, str]:
        """Those whose `meta.renamed_from` names a model that is gone."""
        return only_matches(self._gone, self._arrived, name_in, self._new.renamed_from.get)

    def _with_the_same_code(self) -> dict[str, str]:
        """Those whose code no other has. A name that stays must both lose its code and gain another's, as in a swap:
        else the code was copied, or moved into a new model that the old one reads."""
        old, new, taken = self._old, self._new, {*self._pairs.values(), *self._refused}
        matches = only_matches(old.tables, new.tables, _code_in(old), _code_in(new))
        pairs = {was: now for was, now in matches.items() if was != now and was not in self._pairs and now not in taken}
        former = {now: was for was, now in pairs.items()}
        in_doubt = list(pairs)
        while in_doubt:
            if (now := pairs.get(was := in_doubt.pop())) is None:
                continue
            if (was in new.tables and was not in former) or (now in old.tables and now not in pairs):
                del pairs[was], former[now]
                in_doubt += [now, former.get(was, was)]
        return pairs

    def _first_versions(self) -> dict[str, str]:
        """A model that has gained a version is its only one, or its first. The reverse holds too."""

        def unversioned(id_: str) -> str:
            return _VERSION.sub(r"\1", id_)

        only = only_matches(self._gone, self._arrived, unversioned, unversioned)
        first = {id_: f"{id_}.v1" for id_ in self._gone if f"{id_}.v1" in self._arrived}
        return {was: now for was, now in only.items() if unversioned(was) in (was, now)} | first

    def _take_edited(self, before: Inputs, after: Inputs) -> None:
        """Pair those that read the same inputs with nearly the same code. Parents go first, so a chain is followed."""
        old, new = self._old, self._new
        moved = {old.tables[was]: new.tables[now] for was, now in self._pairs.items()}
        old_siblings, new_siblings = (_by_inputs(*both) for both in ((old, before), (new, after)))
        for was in _parents_first(self._gone & old.sketches.keys(), old, before):
            inputs = before.get(was, ())
            siblings = new_siblings.get((_kind(was), frozenset(moved.get(name, name) for name in inputs)), [])
            now = _only_one_like(old.sketches[was], siblings, new)
            rivals = old_siblings[_kind(was), frozenset(inputs)]
            if inputs and now in self._arrived and _only_one_like(new.sketches[now], rivals, old) == was:
                self._take({was: now})
                moved[old.tables[was]] = new.tables[now]


def renamed_tests(before: Iterable[Check], after: Iterable[Check], models: Mapping[str, str]) -> dict[Check, Check]:
    """The tests of one model that are the same under a new name. dbt names a generic test after the models in it."""
    old, new = {one[:2]: one for one in before}, {one[:2]: one for one in after}
    gone, arrived = [old[key] for key in old.keys() - new.keys()], [new[key] for key in new.keys() - old.keys()]

    def respelled(check: Check) -> Hashable:
        name = check.name
        for was, now in models.items():
            name = name.replace(f"_{was}_", f"_{now}_".replace(".", "_"), 1)
        return name, check.columns

    def what_it_tests(check: Check) -> Hashable:
        return (check.type, check.columns) if check.type else None

    by_kind = only_matches(gone, arrived, what_it_tests, what_it_tests)
    return by_kind | only_matches(gone, arrived, respelled, lambda check: check[:2])


def only_matches(
    old: Iterable[Item], new: Iterable[Item], old_key: Callable[[Item], Hashable], new_key: Callable[[Item], Hashable]
) -> dict[Item, Item]:
    """The pairs that share a key which no other item on either side has."""
    sides: dict[Hashable, tuple[list[Item], list[Item]]] = defaultdict(lambda: ([], []))
    for side, (items, key) in enumerate(((old, old_key), (new, new_key))):
        for item in items:
            sides[key(item)][side].append(item)
    return {was[0]: now[0] for key, (was, now) in sides.items() if key and len(was) == len(now) == 1}


def _only_one_like(sketch: str, ids: Sequence[str], project: Project) -> str:
    """The one of these models that is like a sketch, or an empty text."""
    if len(ids) > _MOST_SIBLINGS:
        return ""
    alike = [id_ for id_ in ids if likeness(sketch, project.sketches[id_]) >= ALIKE]
    return alike[0] if len(alike) == 1 else ""


def _by_inputs(project: Project, inputs: Inputs) -> dict[tuple[str, frozenset[str]], list[str]]:
    siblings = defaultdict(list)
    for id_ in project.sketches:
        siblings[_kind(id_), frozenset(inputs.get(id_, ()))].append(id_)
    return siblings


def _parents_first(ids: set[str], project: Project, inputs: Inputs) -> list[str]:
    builders = {project.tables[id_]: id_ for id_ in ids}
    parents = {id_: [builders[name] for name in inputs.get(id_, ()) if name in builders] for id_ in sorted(ids)}
    try:
        return list(TopologicalSorter(parents).static_order())
    except CycleError:  # through a source that names one of the project's tables
        return list(parents)


def _refused_before(project: Project) -> set[str]:
    """`renamed_from: false` speaks of the change that brings it, and not of later ones."""
    return {id_ for id_, name in project.renamed_from.items() if not name}


def _code_in(project: Project) -> Callable[[str], Hashable]:
    return lambda id_: (_kind(id_), project.checksums[id_]) if id_ in project.checksums else None


def _kind(unique_id: str) -> str:
    return unique_id.partition(".")[0]
