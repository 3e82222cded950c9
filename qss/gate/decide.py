"""Whether a dataset holds the pipeline that asks about it. Every hold is decided here; the words come afterwards."""

from datetime import datetime
from typing import Literal, NamedTuple

from qss.gate.context import GateContext
from qss.policy.rules import Rules
from qss.scoring.reach import Cause, Causes

Excuse = Literal["released", "cycle", "repair", "replaced", "unexposed"]


class Question(NamedTuple):
    """May this consumer use this dataset?"""

    dataset: int
    consumer: str | None
    rules: Rules
    """The consumer's, or with none the dataset's own."""
    threshold: float
    job: int | None
    """The dataset that the pipeline builds, if it has said."""
    is_input: bool
    """The job reads this dataset."""
    read_by: int | None
    """The job again, if only the columns that it reads are asked about."""
    validated_since: datetime | None


class Verdict(NamedTuple):
    blocked: bool
    low_trust: bool
    anomalous: bool
    """An anomaly reaches it, and the consumer holds on those."""
    unmet: list[str]
    """The evidence that the consumer insists on, and that is missing."""
    tolerated: list[str]
    """Other evidence that is missing."""
    trust: float | None
    """By the failures that count. Neither is worked out for a dataset that is blocked."""
    trust_with_all: float | None
    excused: dict[Cause, Excuse]

    @property
    def holds(self) -> bool:
        return self.blocked or self.low_trust or self.anomalous or bool(self.unmet)


def decide(question: Question, causes: Causes, context: GateContext) -> Verdict:
    """A dataset holds if a blocking failure reaches it, if its trust is too low, or for what `hold_on` lists.

    `answer.py` adds the two rules about a whole answer: `hold_on: stale_pull` holds, and `enforce: false` waives.
    """
    excused: dict[Cause, Excuse] = {}

    def counts(cause: Cause) -> bool:
        if excuse := excuse_for(cause, question, context):
            excused[cause] = excuse
        return not excuse

    blocked = any(map(counts, causes.blocking()))

    trust = trust_with_all = None if blocked else causes.trust(question.rules)
    if trust is not None and trust < max(question.threshold, question.rules.warn_below):
        trust = causes.trust(question.rules, counts)
    low_trust = trust is not None and trust < question.threshold

    reads_itself = question.read_by == question.dataset  # then only its own run can renew the evidence
    wanted = () if reads_itself else (*question.rules.hold_on, "not_validated_since")
    gaps = context.gaps(question.dataset, question.validated_since)
    unmet, tolerated = [one for one in gaps if one in wanted], [one for one in gaps if one not in wanted]
    anomalous = "anomaly" in question.rules.hold_on and _has_an_anomaly(question, context)
    return Verdict(blocked, low_trust, anomalous, unmet, tolerated, trust, trust_with_all, excused)


def _has_an_anomaly(question: Question, context: GateContext) -> bool:
    reaching = context.mesh.suspicion.reaching(question.dataset, question.read_by).blocking()
    return any(not excuse_for(cause, question, context) for cause in reaching)


def cannot_hold(question: Question, causes: Causes) -> bool:
    """Whether `decide` is sure to allow it, which is known with no search."""
    if question.rules.hold_on or question.validated_since or causes.is_blocked():
        return False
    return (trust := causes.least_trust(question.rules)) is None or trust >= question.threshold


def excuse_for(cause: Cause, question: Question, context: GateContext) -> Excuse | None:
    """Why a failure that reaches the dataset does not count for this pipeline."""
    failure, job, arrives = cause.failure, question.job, cause.hops is not None
    if context.is_released(failure, question.consumer):
        return "released"
    # The job that would repair it must be able to run.
    if question.is_input and arrives and (job == failure.dataset or context.is_late_with(job, failure)):
        return "cycle"
    if question.is_input and arrives and job in failure.also_reads:
        return "repair"
    if question.is_input and not arrives and context.is_rebuilding_a_cycle(job, question.dataset):
        return "cycle"
    if question.dataset == job and (not arrives or (cause.hops == 0 and failure.check.awaits_a_build)):
        return "replaced"
    if not question.rules.hold_unexposed and cause.hops and context.spares(failure, question.dataset, question.read_by):
        return "unexposed"
    return None
