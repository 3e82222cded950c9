"""Which of a search's candidates are the causes, and in what order.

The cause is the furthest dataset upstream that has evidence against it. Failing that, it is the first below the last
that is cleared.
"""

from typing import NamedTuple

from qss.causes.evidence import Weight
from qss.causes.search import Candidate, Search
from qss.causes.symptoms import LATENESS
from qss.model.columns import WHOLE

MOST_SUSPECTED = 3
"""If more datasets than this are equally likely, none of them is singled out."""


class Ranked(NamedTuple):
    """A candidate, as a cause of one symptom."""

    candidate: Candidate
    strength: int
    """How much speaks for it, so that the causes of several symptoms can be compared. 0 if it is only not cleared."""
    is_likely: bool = False
    is_suspected: bool = False
    """Whether it is the first, or one of a few that are as good."""
    rivals: tuple[int, ...] = ()
    """The others that the evidence cannot tell it from."""

    @property
    def columns(self) -> list[str]:
        """Those that the fault is in. There are none if it is in the rows, or they are not known."""
        against, part = self.candidate.against, self.candidate.way.part
        seen = [one for one in against if one.weight > Weight.HINT]
        named = [one.columns for one in seen or against] or [part.values]
        if any(not columns or WHOLE in columns for columns in named):
            return []
        every = frozenset().union(*named)
        # A change of SQL or schema may name columns that have no bearing on the symptom.
        bearing = every & (part.values | part.keys)
        return sorted(bearing if bearing and not seen else every)


def ranked(search: Search) -> list[Ranked]:
    if accused := [one for one in search.candidates.values() if one.against]:
        return _by_evidence(search, accused)
    return _by_elimination(search) if search.symptom.check else []


def _by_evidence(search: Search, accused: list[Candidate]) -> list[Ranked]:
    first, others = _furthest(search, accused)
    first.sort(key=lambda one: (-_strength(one), -one.way.hops, search.mesh.graph.rank[one.dataset]))
    best = [one.dataset for one in first if _strength(one) == _strength(first[0])]
    # One that only shows the fault from further up is no cause. One that has changed as well may be.
    others = [one for one in others if _has_changed(one)]
    has_only_hints = all(one.weight == Weight.HINT for one in first[0].against)
    tied = best + [one.dataset for one in others if has_only_hints]
    is_thin = has_only_hints and all(one.is_anomaly for one in first[0].against)

    def rank(one: Candidate) -> Ranked:
        rivals = tuple(node for node in tied if node != one.dataset) if one.dataset in tied else ()
        is_best = one.dataset in best
        is_likely = is_best and not is_thin and (not rivals or _strength(one) >= 2 * Weight.SAME)
        return Ranked(one, _strength(one), is_likely, is_best and len(best) <= MOST_SUSPECTED, rivals)

    return [rank(one) for one in (*first, *others)]


def _by_elimination(search: Search) -> list[Ranked]:
    left = [one for one in search.candidates.values() if one.way.is_open and not one.cleared]
    first, others = _furthest(search, left)
    # An anomaly or a failed build is evidence against its own dataset. But a job that is as it was has handed it on.
    start = search.candidates[search.symptom.dataset]
    if (search.symptom.is_anomaly or search.symptom.is_failed_build) and not start.has_same_sql:
        first, others = [start], [one for one in (*first, *others) if one is not start]
    tied = tuple(one.dataset for one in (*first, *others))
    is_alone = len(tied) == 1 and not search.is_cut_short
    suspected = len(first) if len(first) <= MOST_SUSPECTED else 0
    return [
        Ranked(one, int(is_alone), is_alone, is_suspected=at < suspected, rivals=tied[:at] + tied[at + 1 :])
        for at, one in enumerate((*first, *others))
    ]


def _furthest(search: Search, some: list[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
    """Those that have none of the others above them, and the rest. In both, the furthest upstream is first."""
    below = search.below([one.dataset for one in some])
    ordered = sorted(some, key=lambda one: (-one.way.hops, search.mesh.graph.rank[one.dataset]))
    return [one for one in ordered if one.dataset not in below], [one for one in ordered if one.dataset in below]


def _strength(candidate: Candidate) -> int:
    """Twice its heaviest evidence, and one more if a change of its own explains that."""
    weight = max(one.weight for one in candidate.against)
    return 2 * weight + (weight > Weight.HINT and _has_changed(candidate))


def _has_changed(candidate: Candidate) -> bool:
    return any(one.weight == Weight.HINT and not one.is_anomaly and one.kind != LATENESS for one in candidate.against)
