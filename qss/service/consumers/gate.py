"""Answer the gate from the live mesh."""

import logging
import threading
from collections.abc import Callable
from functools import partial

from qss.documents.answers import GateAnswer, Reason
from qss.documents.requests import GateQuestion, GateRequest
from qss.gate.answer import answer, by_job, combined
from qss.model.errors import NotFound, Unavailable
from qss.service.consumers.holds import Outcomes, ask_again, hold_from, key_of, record, unrecorded
from qss.service.core import Service
from qss.service.mesh.snapshots import Snapshot
from qss.store.database import revisions

log = logging.getLogger(__name__)

_AT_ONCE, _LATER = 0.002, 3
"""How many seconds the record of a hold waits for other writers: before the answer, and after it."""


def gate(service: Service, request: GateRequest) -> GateAnswer:
    questions = request.questions()
    outage = _pull(service, questions) if request.pull else None
    with service.reading() as (db, snapshot):
        mesh, context = snapshot.mesh, service.gate_context(db, snapshot)
        try:
            answers = [(question, answer(question, context)) for question in by_job(mesh, questions)]
        except NotFound as error:
            raise outage or error from None  # Atlas may well know the name
        by_key = {key_of(mesh, asked): (asked, said) for asked, said in answers}
        outcomes = {key: hold_from(mesh, asked, said, snapshot.now) for key, (asked, said) in by_key.items()}
        changes = unrecorded(db, outcomes)
    whole = combined([said for _, said in answers])
    if outage:
        # What the store already knows can hold, whatever the caller does on errors. It cannot allow.
        if whole.decision == "allow":
            raise outage
        whole.warnings.insert(0, Reason(code="unreachable", message=f"Atlas was not read: {outage}."))

    record_changes(service, snapshot, changes, {key: asked for key, (asked, _) in by_key.items()})
    return whole


def record_changes(service: Service, snapshot: Snapshot, changes: Outcomes, questions: dict[str, GateQuestion]) -> None:
    """Record new and ended holds: at once if the store is free, or else after the answer has gone."""
    if not changes:  # the usual answer writes nothing
        return
    write = partial(_record, service, snapshot, changes, {key: one for key, one in questions.items() if key in changes})
    try:
        write(_AT_ONCE)
    except Unavailable:
        threading.Thread(target=_record_later, args=[write], name="record holds").start()


def _record(
    service: Service, snapshot: Snapshot, changes: Outcomes, questions: dict[str, GateQuestion], patience: float
) -> None:
    with service.store.write(patience) as db:
        current = revisions(db)
        if current.key != snapshot.revisions.key:  # what has come meanwhile may uphold a hold, or end it
            snapshot = service.snapshot()
            changes = ask_again(questions, service.gate_context(db, snapshot))
        record(db, snapshot, changes, current.writes)
    service.on_change()


def _record_later(write: Callable[[float], None]) -> None:
    """A full disk or a long ingest must neither delay a known hold nor turn it into an outage."""
    try:
        write(_LATER)
    except Unavailable as error:
        log.error("the gate's answer was not recorded: %s", error)


def _pull(service: Service, questions: list[GateQuestion]) -> Unavailable | None:
    from qss.service.consumers.pull_for_gate import pull_for_gate

    try:
        for question in questions:
            pull_for_gate(service, question)
    except Unavailable as error:
        return error
    return None
