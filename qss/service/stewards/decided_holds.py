"""Brings the record of holds up to date with a decision at once, without waiting for a job or a scoring run."""

import logging
from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection

from qss.documents.answers import HoldView
from qss.documents.requests import GateQuestion
from qss.gate.context import GateContext
from qss.model.decisions import Decision
from qss.model.errors import Unavailable
from qss.service.consumers.holds import Outcomes, ask_again, record
from qss.service.core import Service
from qss.store.database import revisions
from qss.store.mesh import decisions
from qss.store.outcomes import holds

log = logging.getLogger(__name__)


def review_holds(service: Service, changed: Sequence[Decision]) -> None:
    """End the holds that these decisions lift, and place again those that a revoked one had lifted."""
    if not (lifting := [one for one in changed if one.kind not in ("ack", "reject")]):
        return
    try:
        service.snapshot()  # the slow part, before the lock
        with service.store.write() as db:
            snapshot = service.snapshot()
            context = service.gate_context(db, snapshot)
            for decision in lifting:
                record(db, snapshot, _outcomes(db, context, decision), revisions(db).writes)
    except Unavailable as error:  # the decision stands, and the gate goes by it
        log.error("the holds were not brought up to date with a decision: %s", error)


def _outcomes(db: Connection, context: GateContext, decision: Decision) -> Outcomes:
    causes, consumer = decision.datasets, decision.domain if decision.kind == "release" else None

    def is_its(hold: HoldView | None) -> bool:
        return hold is not None and any(reason.cause in causes for reason in hold.reasons)

    if decision.revoked_at:
        since = _lifted_since(db, decision, decision.revoked_at)
        outcomes = _asked_again(holds.of_consumer(db, consumer, ended_since=since), context)
        return {key: hold for key, hold in outcomes.items() if is_its(hold)}
    return _asked_again({key: one for key, one in holds.of_consumer(db, consumer).items() if is_its(one)}, context)


def _lifted_since(db: Connection, decision: Decision, revoked_at: datetime) -> datetime:
    """When the holds that it kept away may have ended: it may have taken over from one that has ended since."""
    since = decision.time
    for one in sorted(decisions.every(db, "override", "release"), key=lambda one: one.time, reverse=True):
        if one.time < since and one.stands(since) and not one.stands(revoked_at) and one.datasets & decision.datasets:
            since = one.time
    return since


def _asked_again(by_key: dict[str, HoldView], context: GateContext) -> Outcomes:
    return ask_again({key: GateQuestion.model_validate(hold.question) for key, hold in by_key.items()}, context)
