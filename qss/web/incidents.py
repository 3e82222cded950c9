"""Incidents, and the forms with which stewards decide them."""

from collections import defaultdict
from typing import NamedTuple

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from qss.api.errors import status_of
from qss.documents import operations as op
from qss.documents.answers import HoldView
from qss.documents.stewardship import DecisionView, IncidentView, Recovery
from qss.documents.surroundings import GraphView
from qss.model.errors import Ambiguous, InvalidInput, NotFound, QssError, Unauthenticated
from qss.model.limits import MAX_LISTED, MAX_PAGE
from qss.web.access.session import ask, current_caller
from qss.web.helpers import PAGE
from qss.web.pages import given, graph_of

LARGE_REACH = 100
"""Past this, the recovery takes as long as the rest of an incident's view, which therefore fetches it afterwards."""

routes = Blueprint("incidents", __name__)


class Consumer(NamedTuple):
    """A domain that an incident holds."""

    domain: str | None
    """None for those who asked the gate without naming one."""
    jobs: int
    """How many of its jobs the gate would hold, whether or not they have asked."""
    holds: list[HoldView]


@routes.get("/incidents")
def incidents() -> str:
    page = ask(op.INCIDENTS, limit=PAGE, **given("offset", "cleared", "domain"))
    return render_template("incidents.html", incidents=page, domains=g.service.snapshot().mesh.catalog.members)


@routes.get("/incidents/<int:number>")
def incident(number: int, problem: QssError | None = None) -> str:
    view, caller = ask(op.INCIDENT, id=number), current_caller()
    decisions = ask(op.DECISIONS, incident=str(number), ended=True, limit=MAX_PAGE).items
    decided = next((one for one in decisions if str(one.id) == request.args.get("decided")), None)
    consumers = _consumers(view)
    domains = [*view.reach_by_domain, view.domain, *(one.domain for one in consumers)]
    domains += [one.domain for one in decisions]
    decides_for = [one for one in dict.fromkeys(domains) if one and caller.role in op.STEWARDS and caller.acts_for(one)]
    return render_template(
        "incident.html",
        incident=view,
        graph=_graph(view),
        recovery=_recovery(number) if view.reach <= LARGE_REACH else None,
        decisions=[one for one in decisions if one.in_force],
        decided=decided,
        still_held=_is_still_held(decided, view),
        consumers=sorted(consumers, key=lambda one: one.domain not in decides_for),
        decides_for=decides_for,
        problem=problem,
    )


@routes.get("/incidents/<int:number>/recovery")
def recovery(number: int) -> str:
    return render_template("recovery_alone.html", recovery=_recovery(number))


@routes.post("/incidents/<int:number>")
def decide(number: int) -> ResponseReturnValue:
    try:
        decision = _carry_out(ask(op.INCIDENT, id=number))
    except Unauthenticated:
        raise
    except QssError as error:
        return incident(number, error), status_of(error)
    return redirect(url_for(".incident", number=number, decided=decision.id), 303)


def _carry_out(view: IncidentView) -> DecisionView:
    form = request.form
    if not (reason := form.get("reason", "").strip()):
        raise InvalidInput("give a reason; it goes on the record")
    terms = {"reason": reason, "seen": form.get("seen") or "nothing", "seen_events": form.get("seen_events")}
    match form.get("action"):
        case "ack":
            return ask(op.ACK, id=view.id, **terms)
        case "close":
            return ask(op.CLOSE, id=view.id, **terms)
        case "revoke":
            return ask(op.REVOKE, id=form.get("decision"), reason=reason)
        case "release":
            return ask(op.RELEASE, id=view.id, consumer=form.get("consumer"), duration=form.get("duration"), **terms)
        case "accept":
            return ask(op.ACCEPT, id=view.dataset, **terms)
        case "reject":
            return ask(op.REJECT, id=view.dataset, **terms)
        case "override":
            if not (checks := form.getlist("checks")):
                raise InvalidInput("tick the checks to override")
            return ask(op.OVERRIDE, id=view.dataset, checks=checks, duration=form.get("duration"), **terms)
    raise InvalidInput("the form names no decision")


def _consumers(view: IncidentView) -> list[Consumer]:
    """Those whose jobs have asked come first."""
    holds = defaultdict(list)
    for hold in view.holds:
        holds[hold.consumer].append(hold)
    jobs = view.held.by_domain
    return [Consumer(domain, jobs.get(domain or "", 0), holds[domain]) for domain in dict.fromkeys([*holds, *jobs])]


def _is_still_held(decided: DecisionView | None, view: IncidentView) -> bool:
    """Whether a consumer that was just released is held all the same, as by another incident."""
    if decided is None or decided.kind != "release" or not decided.in_force:
        return False
    holds = ask(op.HOLDS, consumer=decided.domain, limit=MAX_LISTED).items
    return decided.domain in view.held.by_domain or any(hold.enforced for hold in holds)


def _recovery(number: int) -> Recovery:
    return ask(op.RECOVERY, id=number, limit=PAGE, **given("offset"))


def _graph(view: IncidentView) -> GraphView | None:
    try:
        return graph_of(view.dataset, direction="downstream")
    except (NotFound, Ambiguous):  # an incident outlives its dataset
        return None
