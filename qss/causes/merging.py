"""One list of causes for all the symptoms of a dataset."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from qss.causes.ranking import Ranked, ranked
from qss.causes.search import Search
from qss.causes.wording import evidence
from qss.documents.causes import Cause


class Found(NamedTuple):
    """One cause, with the search that speaks most for it."""

    search: Search
    rank: Ranked
    columns: list[str]
    """Empty if the fault is in its rows, or the columns are not known."""
    is_suspected: bool
    """Whether what is built from it counts as suspect."""

    @property
    def dataset(self) -> int:
        return self.rank.candidate.dataset

    @property
    def since(self) -> datetime:
        """From when it may have had the fault."""
        return self.rank.candidate.way.reads.good_at

    @property
    def is_a_guess(self) -> bool:
        """Whether nothing is known to have changed: the check has never passed, and no candidate has evidence."""
        candidates = self.search.candidates.values()
        return self.search.symptom.passed_at is None and not any(one.against or one.cleared for one in candidates)

    def as_cause(self) -> Cause:
        mesh = self.search.mesh
        return Cause(
            dataset=mesh.catalog[self.dataset].id,
            domain=mesh.catalog[self.dataset].domain,
            owners=mesh.owners(self.dataset),
            columns=self.columns,
            certainty="likely" if self.rank.is_likely else "possible",
            evidence=evidence(self.search, self.rank),
        )


def causes_in(searches: Sequence[Search]) -> list[Found]:
    """The likeliest first: by how grave the symptom is, then by the evidence, then by how many symptoms agree."""
    every = [(search, place, one) for search in searches for place, one in enumerate(ranked(search))]
    suspected = [one.candidate for _, _, one in every if one.is_suspected]
    votes = Counter(one.dataset for one in suspected)
    # Where one symptom's cause has evidence against it, the others' are most likely that one too.
    needs_evidence = any(one.against for one in suspected)

    def order(entry: tuple[Search, int, Ranked]) -> tuple[int, ...]:
        search, place, one = entry
        return not one.is_suspected, _gravity(search), -one.strength, -votes[one.candidate.dataset], place

    by_dataset: dict[int, Found] = {}
    for search, _, one in sorted(every, key=order):
        is_suspected = one.is_suspected and (bool(one.candidate.against) or not needs_evidence)
        found = Found(search, one, one.columns, is_suspected)
        known = by_dataset.get(found.dataset)
        by_dataset[found.dataset] = _joined(known, found) if known else found
    return sorted(by_dataset.values(), key=lambda one: not one.is_suspected)


def _joined(first: Found, other: Found) -> Found:
    """Two findings on one dataset. It is suspected in the columns of both, or as a whole if either says so."""
    if not other.is_suspected:
        return first
    if not first.is_suspected:
        return first._replace(columns=other.columns, is_suspected=True)
    return first._replace(columns=sorted({*first.columns, *other.columns}) if first.columns and other.columns else [])


def _gravity(search: Search) -> int:
    """0 for a failure that blocks, 1 for another critical one, and 2 for a warning or an anomaly."""
    current = search.symptom.check
    if current and current.blocks:
        return 0
    return 1 if current and current.check.severity == "critical" else 2
