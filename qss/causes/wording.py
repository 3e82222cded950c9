"""The evidence on a cause, as sentences."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from qss.causes.evidence import Weight
from qss.causes.ranking import Ranked
from qss.causes.search import Candidate, Search
from qss.model.columns import WHOLE
from qss.model.limits import MAX_CAUSES


def evidence(search: Search, cause: Ranked) -> list[str]:
    words = _Words(search, cause)
    parts = words.way_down(), words.against(), words.between(), words.inputs(), words.rivals()
    return [sentence for part in parts for sentence in part]


def path_down(search: Search, candidate: Candidate) -> list[Candidate]:
    """A shortest way from a candidate to the symptom. One that carries the values goes before one that does not."""
    path, rank = [candidate], search.mesh.graph.rank
    while readers := [search.candidates[node] for node in path[-1].way.readers]:
        path.append(
            min(readers, key=lambda one: (bool(one.cleared), not one.way.part.values, one.way.hops, rank[one.dataset]))
        )
    return path


def listed(names: Iterable[str]) -> str:
    *most, last = names
    if len(most) >= MAX_CAUSES:
        return f"{', '.join(most[:MAX_CAUSES])} and {len(most) + 1 - MAX_CAUSES:,} more"
    return f"{', '.join(most)} and {last}" if most else last


class _Words:
    def __init__(self, search: Search, cause: Ranked) -> None:
        self._search, self._cause, self._candidate = search, cause, cause.candidate
        self._path = path_down(search, cause.candidate)
        self._name = self._id(cause.candidate)

    def way_down(self) -> Iterator[str]:
        """How it bears on the symptom."""
        if not self._path[1:]:
            return
        _, *between, start = self._path
        part, symptom = self._candidate.way.part, self._search.symptom
        through = f", through {listed(map(self._id, between))}" if between else ""
        asked = sorted(symptom.columns)
        if symptom.is_about_rows or not asked or any(WHOLE in one.way.part.values for one in self._path):
            yield f"{self._id(start)} is built from {self._name}{through}."
        elif not part.values:
            yield f"{self._name} decides which rows {self._id(start)} has{through}."
        else:
            is_copied = len(asked) == 1 and self._is_copied(asked[0])
            verb = "comes unchanged" if is_copied else "is derived" if len(asked) == 1 else "are derived"
            source = "" if sorted(part.values) == asked else f"{_quoted(part.values)} in "
            yield f"{_quoted(asked)} {verb} from {source}{self._name}{through}."

    def against(self) -> Iterator[str]:
        candidate, symptom = self._candidate, self._search.symptom
        if candidate.dataset == symptom.dataset:
            yield f"On {self._name}, {symptom.description}."
        told = set[object]()
        for one in sorted(candidate.against, key=lambda one: -one.weight):
            if (one.kind, one.columns, one.is_anomaly) not in told and len(told) < MAX_CAUSES:
                told.add((one.kind, one.columns, one.is_anomaly))
                yield f"On {self._name}, {one.words}."
        if not candidate.against and candidate.dataset != symptom.dataset:
            yield f"No like check or profile says whether {self._name} was sound when it was read."

    def between(self) -> Iterator[str]:
        """What is known of the datasets and jobs below it."""
        below = self._path[1:]
        if showing := [one for one in below if any(found.weight > Weight.HINT for found in one.against)]:
            yield f"It shows in {listed(map(self._id, showing))} too."
        changed = [one for one in below if any(found.kind == "sql" for found in one.against)]
        if changed:
            yield f"The SQL of {listed(map(self._id, changed))} changed too."
        elif below and all(one.has_same_sql for one in below):
            yield "The SQL between has not changed."

    def inputs(self) -> Iterator[str]:
        """Why it is not further up."""
        candidate, search = self._candidate, self._search
        if candidate.has_same_sql:
            yield f"The SQL of {self._name} has not changed."
        inputs = [one for one in search.candidates.values() if candidate.dataset in one.way.readers and one.way.is_open]
        for one in [one for one in inputs if one.cleared][:MAX_CAUSES]:
            yield f"Its input {self._id(one)} is cleared: {one.cleared and one.cleared.words}."
        if candidate.against and (unknown := [one for one in inputs if not (one.cleared or one.against)]):
            yield f"Nothing clears its input {listed(map(self._id, unknown))}, so it may have begun further up."
        if not len(search.mesh.graph.parents(candidate.dataset)):
            yield f"{self._name} has no known inputs."
        elif candidate.way.is_open and candidate.way.part.named and not (inputs or candidate.cleared):
            yield f"No input of {self._name} feeds {_quoted(candidate.way.part.named)}."

    def rivals(self) -> Iterator[str]:
        if rivals := self._cause.rivals:
            names = self._search.mesh.catalog.ids(rivals[:MAX_CAUSES]) + [""] * len(rivals[MAX_CAUSES:])
            yield f"It cannot be told apart from {listed(names)}."

    def _is_copied(self, column: str) -> bool:
        for reader, source in pairwise(reversed(self._path)):
            copied = reader.record.definition.copies.get(column)
            if copied is None or self._search.mesh.catalog.node_of(copied.dataset) != source.dataset:
                return False
            column = copied.column
        return True

    def _id(self, candidate: Candidate) -> str:
        return self._search.mesh.catalog[candidate.dataset].id


def _quoted(columns: Iterable[str]) -> str:
    return listed(f"`{column}`" for column in sorted(columns))
