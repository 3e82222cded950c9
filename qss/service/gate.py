"""Answer the gate from the live mesh."""

import logging

from qss.model.documents import GateAnswer, Reason
from qss.model.errors import NotFound, Unavailable
from qss.model.requests import GateQuestion
from qss.scoring.gate import decide
from qss.service.core import Service
from qss.service.holds import hold_from, is_same, key_of, record
from qss.store import holds
from qss.store.database import revisions

log = logging.getLogger(__name__)


def gate(service: Service, question: GateQuestion) -> GateAnswer:
    outage = _pull(service, question) if question.pull else None
    with service.reading() as (db, snapshot):
        mesh = snapshot.mesh
        try:
            answer = decide(mesh, question, service.circumstances(db, snapshot))
        except NotFound as error:
            raise outage or error from None  # Atlas may well know the name
        key = key_of(mesh, question)
        recorded = holds.open_hold(db, key)
    if outage:
        # What the store already knows can hold, whatever the caller does on errors. It cannot allow.
        if answer.decision == "allow":
            raise outage
        answer.warnings.insert(0, Reason(code="unreachable", message=f"Atlas was not read: {outage}."))

    hold = hold_from(mesh, question, answer, snapshot.now)
    if not is_same(recorded, hold):  # the usual answer writes nothing, and so waits for nobody
        try:
            with service.store.write(patience=3) as db:
                # A result that has come meanwhile may uphold it. The next scoring run will know.
                if hold or revisions(db).revision == snapshot.revisions.revision:
                    record(db, mesh, {key: hold}, snapshot.now)
            service.on_change()
        except Unavailable as error:
            # A full disk or a long ingest must not turn a known hold into an outage, which a caller may allow.
            log.error("the gate's answer was not recorded: %s", error)
    return answer


def _pull(service: Service, question: GateQuestion) -> Unavailable | None:
    from qss.service.pull_for_gate import pull_for_gate

    try:
        pull_for_gate(service, question)
    except Unavailable as error:
        return error
    return None
