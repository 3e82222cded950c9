"""The record of holds. A question to the gate changes it, and so does each scoring run; webhooks hear of both."""

from collections import defaultdict
from contextlib import suppress
from datetime import datetime

from sqlalchemy import Connection

from ge_actions.identity import digest
from qss.alerts.routes import routes_of
from qss.documents.answers import GateAnswer, HoldView, Reason
from qss.documents.operations import HoldPage
from qss.documents.requests import GateQuestion, HoldQuery
from qss.gate.answer import answer, consumer_of
from qss.gate.context import GateContext
from qss.model.errors import Ambiguous, NotFound
from qss.scoring.mesh import Mesh
from qss.service.core import Service
from qss.service.mesh.bad_records import setting_aside
from qss.service.mesh.endings import StoredEndings
from qss.service.mesh.snapshots import Snapshot
from qss.service.scheduler.alerts import queue
from qss.store.outcomes import holds, scoring

Outcomes = dict[str, HoldView | None]
"""The current hold, or None, for each question's key."""

_PER_MESSAGE = 1_000


def list_holds(service: Service, query: HoldQuery) -> HoldPage:
    if query.consumer:
        query = query.model_copy(update={"consumer": service.snapshot().mesh.find_domain(query.consumer)})
    with service.store.read() as db:
        return HoldPage.of(*holds.page(db, query), query.offset)


def key_of(mesh: Mesh, question: GateQuestion) -> str:
    """The key that identifies a pipeline's question across runs, whatever its spellings or `validated_since` time."""
    datasets = sorted(mesh.catalog.ids(_named(mesh, question)))
    target = question.inputs_of and mesh.catalog[mesh.catalog.find_job(question.inputs_of)].id
    return digest(
        [consumer_of(mesh, question), datasets, target, question.min_trust, bool(question.validated_since)], 32
    )


def hold_from(mesh: Mesh, question: GateQuestion, said: GateAnswer, now: datetime) -> HoldView | None:
    if not said.reasons and not said.waived:
        return None
    # By id, so that it can be asked again when a name has come to fit several datasets.
    datasets = mesh.catalog.ids(_named(mesh, question))
    target = question.inputs_of and mesh.catalog[mesh.catalog.find_job(question.inputs_of)].id
    by_id = question.model_copy(update={"dataset": datasets, "inputs_of": target})
    consumer = consumer_of(mesh, question)
    return HoldView(
        id=0,
        consumer=consumer,
        datasets=[target] if target else datasets,
        question=by_id.model_dump(mode="json", exclude_defaults=True, exclude={"pull"}),
        reasons=said.reasons or said.waived,
        enforced=said.decision == "hold",
        placed_at=now,
        released_at=None,
    )


def ask_again(questions: dict[str, GateQuestion], context: GateContext) -> Outcomes:
    """A question that a bad record breaks has no outcome, so its hold stays as it was recorded."""
    outcomes: Outcomes = {}
    for key, question in questions.items():
        with setting_aside(f"the hold on {question.inputs_of or question.dataset[0]}"):
            outcomes.update(_outcome(question, context))
            outcomes.setdefault(key, None)  # it has another key if a dataset has changed its id or its domain
    return outcomes


def _outcome(question: GateQuestion, context: GateContext) -> Outcomes:
    with suppress(NotFound, Ambiguous):
        said = answer(question, context, reasons_only=True)
        return {key_of(context.mesh, question): hold_from(context.mesh, question, said, context.now)}
    return {}


def is_same(recorded: HoldView | None, hold: HoldView | None) -> bool:
    if recorded is None or hold is None:
        return recorded is hold
    return recorded.enforced == hold.enforced and _causes(recorded.reasons) == _causes(hold.reasons)


def unrecorded(db: Connection, outcomes: Outcomes) -> Outcomes:
    """Those that differ from the record."""
    recorded = holds.open_holds(db, [*outcomes])
    return {key: hold for key, hold in outcomes.items() if not is_same(recorded.get(key), hold)}


def record(db: Connection, snapshot: Snapshot, outcomes: Outcomes, write: int) -> None:
    mesh, now = snapshot.mesh, snapshot.now
    recorded, released, placed = holds.open_holds(db, [*outcomes]), list[HoldView](), dict[str, HoldView]()
    for key, hold in outcomes.items():
        if is_same(before := recorded.get(key), hold):
            continue
        if before and hold and before.enforced == hold.enforced:
            holds.restate(db, before.id, hold)
            continue
        if before:
            released.append(before)
        if hold:
            placed[key] = hold
    _release(db, snapshot, released)
    holds.place(db, placed)
    holds.note_write(db, [one.id for one in (*recorded.values(), *placed.values())], write)

    events: dict[tuple[str, str], list[HoldView]] = defaultdict(list)
    for event, some in (("hold.released", released), ("hold.placed", [*placed.values()])):
        for one in some:
            for domain in _concerned(mesh, one) if one.enforced else ():
                events[event, domain].append(one)
    for (event, domain), some in sorted(events.items(), reverse=True):  # releases first
        for start in range(0, len(some), _PER_MESSAGE):
            part = some[start : start + _PER_MESSAGE]
            content = {
                "datasets": sorted({name for hold in part if _is_of_a_job(mesh, hold) for name in hold.datasets})
            }
            views = [hold.model_dump(mode="json") for hold in part]
            queue(db, routes_of(mesh.policy, domain), domain, event, content | {"holds": views}, now)


def _release(db: Connection, snapshot: Snapshot, ended: list[HoldView]) -> None:
    """Date each by its evidence, since the last scoring run may be long ago."""
    times = StoredEndings(db, snapshot).of_holds(ended, scoring.last_run(db).finished_at) if ended else []
    by_time = defaultdict(list)
    for hold, time in zip(ended, times, strict=True):
        hold.released_at = time
        by_time[time].append(hold.id)
    for time, ids in by_time.items():
        holds.release(db, ids, time)


def _named(mesh: Mesh, question: GateQuestion) -> list[int]:
    """The datasets that a question names, with the new table of any that was renamed."""
    nodes = map(mesh.catalog.find, question.dataset)
    return list(dict.fromkeys(one for node in nodes for one in (node, mesh.catalog.successor(node))))


def _is_of_a_job(mesh: Mesh, hold: HoldView) -> bool:
    """Whether a hold is a job's plain `inputs_of` question, asked for its own domain. Anyone can ask a stricter
    question, which must neither pause nor resume the job."""
    domains = {mesh.catalog[node].domain for node in mesh.catalog.fits(hold.datasets[0])}
    return hold.question.keys() - {"consumer"} == {"inputs_of"} and domains <= {hold.consumer}


def _concerned(mesh: Mesh, hold: HoldView) -> set[str]:
    if hold.consumer:
        return {hold.consumer}
    return {mesh.catalog[node].domain for name in hold.datasets for node in mesh.catalog.fits(name)}


def _causes(reasons: list[Reason]) -> set[tuple[object, ...]]:
    return {(reason.code, reason.dataset, reason.cause, reason.incident, *reason.checks) for reason in reasons}
