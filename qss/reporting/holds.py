"""A period's holds: how long jobs were held, and whether a fix or a steward ended each hold."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from qss.documents.period import Endings, HeldJob, HoldFigures, HoldTotals, LiftingDecision, Top
from qss.model.decisions import Decision, DecisionKind
from qss.model.limits import MAX_CAUSES
from qss.reporting.periods import Period

TAKES_EFFECT_WITHIN = timedelta(minutes=5)
"""A hold that ends this soon after a new policy or a retirement is put down to that, and not to a fix."""

_LIFTED: dict[DecisionKind, str] = {
    "override": "overridden",
    "release": "released",
    "close": "closed",
    "accept": "accepted",
}


class HoldCause(NamedTuple):
    dataset: str
    code: str
    checks: tuple[str, ...]


class RecordedHold(NamedTuple):
    """The time for which one question was answered with `hold`."""

    consumer: str | None
    datasets: tuple[str, ...]
    is_job: bool
    enforced: bool
    placed_at: datetime
    ended_at: datetime | None
    causes: Sequence[HoldCause]
    """As they were last. One that ended before the hold did is not among them."""

    @property
    def job(self) -> tuple[object, ...]:
        """What is held. A job is the same whoever asks for it, and however strictly."""
        return self.datasets if self.is_job else (self.consumer, *sorted(self.datasets))


class Reconfiguration(NamedTuple):
    time: datetime
    dataset: str | None
    """The one that was retired. None for a new policy."""


WasFailing = Callable[[HoldCause, datetime], bool]
"""Whether one of a cause's checks had failed the last time that it ran before then."""


@dataclass
class _Hold:
    """The time for which one job was held without a break, by one question or by several."""

    placed_at: datetime
    last: RecordedHold
    """The record that ended last."""

    def hours(self, period: Period) -> float:
        start, end = max(self.placed_at, period.start), self.last.ended_at or period.end
        return max(end - start, timedelta()) / timedelta(hours=1)


def hold_figures(
    period: Period,
    records: Sequence[RecordedHold],
    decisions: Iterable[Decision],
    reconfigurations: Sequence[Reconfiguration],
    was_failing: WasFailing,
    limit: int,
) -> HoldFigures:
    """`records` are those that were open at any time in the period."""
    enforced = _by_job(one for one in records if one.enforced)
    by_dataset = defaultdict[str, list[Decision]](list)
    for decision in decisions:
        for dataset in decision.datasets:
            by_dataset[dataset].append(decision)

    endings, lifting = Counter[str](), Counter[Decision]()
    for record in (hold.last for holds in enforced for hold in holds):
        if not record.ended_at:
            continue
        if lifted_by := _lifted_by(record, record.ended_at, by_dataset):
            lifting[lifted_by] += 1
            endings["revoked" if lifted_by.revoked_at else _LIFTED[lifted_by.kind]] += 1
        elif _was_reconfigured(record, record.ended_at, reconfigurations):
            endings["reconfigured"] += 1
        elif any(was_failing(cause, record.ended_at) for cause in record.causes):
            endings["unfixed"] += 1
        else:
            endings["fixed"] += 1
    lifted = sum(endings[word] for word in _LIFTED.values())

    enforced.sort(key=lambda holds: (-_hours(period, holds), holds[0].last.datasets))
    return HoldFigures(
        enforced=_totals(period, enforced),
        not_enforced=_totals(period, _by_job(one for one in records if not one.enforced)),
        endings=Endings(**endings),
        lifted=lifted,
        lifted_share=round(lifted / judged, 4) if (judged := lifted + endings["fixed"]) else None,
        longest=Top[HeldJob](items=[_held_job(period, holds) for holds in enforced[:limit]], total=len(enforced)),
        decisions=Top[LiftingDecision].of([_lifting(*one) for one in lifting.most_common()], limit),
    )


def _by_job(records: Iterable[RecordedHold]) -> list[list[_Hold]]:
    """Each job's holds, oldest first. Records that overlap or touch make one hold."""
    jobs = defaultdict[tuple[object, ...], list[_Hold]](list)
    for record in sorted(records, key=lambda one: one.placed_at):
        holds = jobs[record.job]
        ended_at = holds[-1].last.ended_at if holds else None
        if not holds or (ended_at and ended_at < record.placed_at):
            holds.append(_Hold(record.placed_at, record))
        elif ended_at and (not record.ended_at or record.ended_at > ended_at):
            holds[-1].last = record
    return [*jobs.values()]


def _lifted_by(record: RecordedHold, ended_at: datetime, by_dataset: dict[str, list[Decision]]) -> Decision | None:
    """The last decision that was made during a hold, still stood at its end, and excuses one of its last causes."""
    excusing = (
        decision
        for cause in record.causes
        for decision in by_dataset.get(cause.dataset, ())
        if record.placed_at <= decision.time <= ended_at
        and decision.stands(ended_at)
        and _excuses(decision, cause, record.consumer)
    )
    return max(excusing, key=lambda one: one.id, default=None)


def _excuses(decision: Decision, cause: HoldCause, consumer: str | None) -> bool:
    if decision.kind == "close":
        return cause.code == "exposed"
    is_for_consumer = decision.kind != "release" or decision.domain == consumer
    covered = (one.name for one in decision.covers if one.dataset == cause.dataset)
    return decision.kind in _LIFTED and is_for_consumer and not set(cause.checks).isdisjoint(covered)


def _was_reconfigured(record: RecordedHold, ended_at: datetime, changes: Iterable[Reconfiguration]) -> bool:
    since = max(record.placed_at, ended_at - TAKES_EFFECT_WITHIN)
    recent = (one.dataset for one in changes if since <= one.time <= ended_at)
    return any(dataset in (None, *record.datasets, *_causes([record])) for dataset in recent)


def _hours(period: Period, holds: Iterable[_Hold]) -> float:
    return sum(hold.hours(period) for hold in holds)


def _causes(records: Iterable[RecordedHold]) -> Iterator[str]:
    return iter(dict.fromkeys(cause.dataset for record in records for cause in record.causes))


def _totals(period: Period, jobs: Sequence[Sequence[_Hold]]) -> HoldTotals:
    return HoldTotals(
        holds=sum(map(len, jobs)),
        jobs=len(jobs),
        hours=round(sum(_hours(period, holds) for holds in jobs), 4),
        still_open=sum(holds[-1].last.ended_at is None for holds in jobs),
    )


def _held_job(period: Period, holds: Sequence[_Hold]) -> HeldJob:
    last = holds[-1].last
    return HeldJob(
        consumer=last.consumer,
        datasets=last.datasets[:MAX_CAUSES],
        is_job=last.is_job,
        hours=round(_hours(period, holds), 4),
        still_open=last.ended_at is None,
        causes=[*_causes(hold.last for hold in reversed(holds))][:MAX_CAUSES],
    )


def _lifting(decision: Decision, holds: int) -> LiftingDecision:
    return LiftingDecision.model_validate(vars(decision) | {"revoked": decision.revoked_at is not None, "holds": holds})
