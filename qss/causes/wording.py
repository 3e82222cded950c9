"""The evidence on a cause, as sentences."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from qss.causes.evidence import Weight
from qss.causes.lists import named, quoted
from qss.causes.ranking import Ranked
from qss.causes.search import Candidate, Search
from qss.model.columns import WHOLE
from qss.model.limits import MAX_CAUSES


def evidence(search: Search, cause: Ranked) -> list[str]:
    """The first sentence says how the cause bears on the symptom. On the symptom's own dataset, it is the symptom."""
    words = _Words(search, cause.candidate)
    rivals = [f"It cannot be told apart from {named(search.mesh, cause.rivals)}."] if cause.rivals else []
    return [words.way_down(), *words.against(), *words.between(), *words.inputs(), *rivals]


def opted_out(name: str) -> str:
    return f"The domain of {name} has opted out of scoring, so nothing is known of it."


def _path_down(search: Search, candidate: Candidate) -> list[Candidate]:
    """A shortest way from a candidate to the symptom. One that carries the values goes before one that does not."""
    path, rank = [candidate], search.mesh.graph.rank
    while readers := [search.candidates[node] for node in path[-1].way.readers]:
        path.append(
            min(readers, key=lambda one: (bool(one.cleared), not one.way.part.values, one.way.hops, rank[one.dataset]))
        )
    return path


class _Words:
    def __init__(self, search: Search, candidate: Candidate) -> None:
        self._search, self._mesh, self._candidate = search, search.mesh, candidate
        self._path = _path_down(search, candidate)
        self._name = self._names([candidate])

    def way_down(self) -> str:
        name, part, symptom = self._name, self._candidate.way.part, self._search.symptom
        if len(self._path) == 1:
            return f"On {name}, {symptom.description}."
        _, *between, start = self._path
        failing, asked = self._names([start]), symptom.columns
        through = f", through {self._names(between)}" if between else ""
        if self._path[-2].dataset not in self._mesh.graph.parents(start.dataset):
            source = f", which is built from {name}" if between else ""
            return f"The check compares {failing} with {self._names([self._path[-2]])}{source}."
        if symptom.is_about_rows or not asked or any(WHOLE in one.way.part.values for one in self._path):
            return f"{failing} is built from {name}{through}."
        if not part.values:
            return f"{name} decides which rows {failing} has{through}."
        if len(asked) == 1 and self._is_copied(*asked):
            source = name if part.values == asked else f"{quoted(part.values)} in {name}"
            return f"{quoted(asked)} comes unchanged from {source}{through}."
        verb = "is" if len(asked) == 1 else "are"
        return f"{quoted(asked)} {verb} derived from {quoted(part.values)} in {name}{through}."

    def against(self) -> Iterator[str]:
        """The heaviest first, and of those that say the same of the same columns only one."""
        candidate, distinct = self._candidate, dict[object, str]()
        for one in sorted(candidate.against, key=lambda one: -one.weight):
            distinct.setdefault((one.kind, one.columns, one.is_anomaly), f"On {self._name}, {one.words}.")
        yield from list(distinct.values())[:MAX_CAUSES]
        if self._mesh.structure.opted_out[candidate.dataset]:
            yield opted_out(self._name)
        elif not distinct and len(self._path) > 1:
            yield f"No similar check and no profile shows that {self._name} was sound when it was read."

    def between(self) -> Iterator[str]:
        """What is known of the datasets and jobs below it."""
        below = self._path[1:]
        if showing := [one for one in below if any(found.weight > Weight.HINT for found in one.against)]:
            yield f"It shows in {self._names(showing)} too."
        if changed := [one for one in below if any(found.kind == "sql" for found in one.against)]:
            yield f"Further down, the SQL of {self._names(changed)} changed."
        elif below and all(one.has_same_sql for one in below):
            yield "The SQL between has not changed."

    def inputs(self) -> Iterator[str]:
        """Why it is not further up."""
        candidate, way = self._candidate, self._candidate.way
        if candidate.has_same_sql:
            yield f"The SQL of {self._name} has not changed."
        every = self._search.candidates.values()
        inputs = [one for one in every if candidate.dataset in one.way.readers and one.way.is_open]
        for one, words in [(one, one.cleared.words) for one in inputs if one.cleared][:MAX_CAUSES]:
            yield f"Its input {self._names([one])} is cleared: {words}."
        if candidate.against and (unknown := [one for one in inputs if not (one.cleared or one.against)]):
            its = "its inputs" if len(unknown) > 1 else "its input"
            yield f"Nothing clears {its} {self._names(unknown)}, so it may have begun further up."
        if not len(self._mesh.graph.parents(candidate.dataset)):
            yield f"{self._name} has no known inputs."
        elif way.is_open and way.part.named and not (inputs or candidate.cleared):
            yield f"No input of {self._name} feeds {quoted(way.part.named)}."

    def _is_copied(self, column: str) -> bool:
        for reader, source in pairwise(reversed(self._path)):
            copied = reader.record.definition.copies.get(column)
            if copied is None or self._mesh.catalog.node_of(copied.dataset) != source.dataset:
                return False
            column = copied.column
        return True

    def _names(self, candidates: Sequence[Candidate]) -> str:
        return named(self._mesh, [one.dataset for one in candidates])
