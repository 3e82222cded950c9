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
    every = [(search, at, one) for search in searches for at, one in enumerate(ranked(search))]
    votes = Counter(one.candidate.dataset for _, _, one in every if one.is_suspected)
    every.sort(
        key=lambda it: (
            not it[2].is_suspected,
            _gravity(it[0]),
            -it[2].strength,
            -votes[it[2].candidate.dataset],
            it[1],
        )
    )
    # Where one symptom's cause has evidence against it, the others' are most likely that one too.
    has_evidence = any(one.is_suspected and one.candidate.against for _, _, one in every)
    found: dict[int, Found] = {}
    for search, _, one in every:
        is_suspected = one.is_suspected and (bool(one.candidate.against) or not has_evidence)
        known = found.setdefault(one.candidate.dataset, Found(search, one, one.columns, is_suspected))
        if is_suspected and known.rank is not one:
            columns = sorted({*known.columns, *one.columns}) if known.columns and one.columns else []
            found[known.dataset] = known._replace(
                columns=columns if known.is_suspected else one.columns, is_suspected=True
            )
    return sorted(found.values(), key=lambda one: not one.is_suspected)


def _gravity(search: Search) -> int:
    """0 for a failure that blocks, 1 for another critical one, and 2 for a warning or an anomaly."""
    current = search.symptom.check
    return 2 if current is None else 0 if current.blocks else 1 + (current.check.severity != "critical")
