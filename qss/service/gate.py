"""Answer the gate from the live mesh, and keep the record of holds."""

import logging

from sqlalchemy import Connection

from ge_actions.identity import digest
from qss.model.documents import GateAnswer, HoldView, Reason
from qss.model.errors import NotFound, Unavailable
from qss.model.operations import HoldPage
from qss.model.requests import GateQuestion, HoldQuery
from qss.scoring.gate import consumer_of, decide
from qss.service.core import Service
from qss.service.snapshots import Snapshot
from qss.store import holds

log = logging.getLogger(__name__)


def gate(service: Service, question: GateQuestion) -> GateAnswer:
    outage = _pull(service, question) if question.pull else None
    with service.reading() as (db, snapshot):
        try:
            answer = decide(snapshot.mesh, question, service.gaps(db, snapshot))
        except NotFound as error:
            raise outage or error from None  # Atlas may well know the name
        key = _key(snapshot, question)
        recorded = holds.open_hold(db, key)
    if outage:
        # What the store already knows can hold, whatever the caller does on errors. It cannot allow.
        if answer.decision == "allow":
            raise outage
        answer.warnings.insert(0, Reason(code="unreachable", message=f"Atlas was not read: {outage}."))
    hold = _hold(snapshot, question, answer)
    if not _same(recorded, hold):  # the usual answer writes nothing, and so waits for nobody
        try:
            with service.store.write(patience=3) as db:
                _record(db, key, hold, snapshot)
        except Unavailable as error:
            # A full disk or a long ingest must not turn a known hold into an outage, which a caller may allow.
            log.error("the gate's answer was not recorded: %s", error)
    return answer


def list_holds(service: Service, query: HoldQuery) -> HoldPage:
    with service.store.read() as db:
        return HoldPage.of(*holds.page(db, query.released, query.offset, query.limit), query.offset)


def _pull(service: Service, question: GateQuestion) -> Unavailable | None:
    from qss.service.pull_for_gate import pull_for_gate

    try:
        pull_for_gate(service, question)
    except Unavailable as error:
        return error
    return None


def _key(snapshot: Snapshot, question: GateQuestion) -> str:
    """The same for each run of one pipeline, whose `validated_since` moves from run to run."""
    consumer = consumer_of(snapshot.mesh, question)
    asked = [sorted(set(question.dataset)), question.inputs_of, question.min_trust, bool(question.validated_since)]
    return digest([consumer, *asked], 32)


def _hold(snapshot: Snapshot, question: GateQuestion, answer: GateAnswer) -> HoldView | None:
    if not answer.reasons and not answer.waived:
        return None
    return HoldView(
        id=0,
        consumer=consumer_of(snapshot.mesh, question),
        question=question.model_dump(mode="json", exclude_defaults=True),
        reasons=answer.reasons or answer.waived,
        enforced=answer.decision == "hold",
        placed_at=snapshot.now,
        released_at=None,
    )


def _same(recorded: HoldView | None, hold: HoldView | None) -> bool:
    if recorded is None or hold is None:
        return recorded is hold
    return recorded.enforced == hold.enforced and _causes(recorded.reasons) == _causes(hold.reasons)


def _causes(reasons: list[Reason]) -> set[tuple[str | None, ...]]:
    return {(reason.code, reason.dataset, reason.cause, *reason.checks) for reason in reasons}


def _record(db: Connection, key: str, hold: HoldView | None, snapshot: Snapshot) -> None:
    recorded = holds.open_hold(db, key)  # again: another process may have been asked the same
    if _same(recorded, hold):
        return
    if recorded and hold and recorded.enforced == hold.enforced:
        holds.restate(db, recorded.id, hold)
        return
    if recorded:
        holds.release(db, recorded.id, snapshot.now)
    if hold:
        holds.place(db, key, hold)
