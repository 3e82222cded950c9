"""Incidents, and the forms with which stewards decide them."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from qss.api.errors import status_of
from qss.documents import operations as op
from qss.documents.stewardship import DecisionView, IncidentView
from qss.documents.surroundings import GraphView
from qss.model.errors import Ambiguous, InvalidInput, NotFound, QssError, Unauthenticated
from qss.model.limits import MAX_PAGE
from qss.web.helpers import PAGE
from qss.web.pages import given, graph_of
from qss.web.session import ask, current_caller

routes = Blueprint("incidents", __name__)


@routes.get("/incidents")
def incidents() -> str:
    return render_template("incidents.html", incidents=ask(op.INCIDENTS, limit=PAGE, **given("offset", "cleared")))


@routes.get("/incidents/<int:number>")
def incident(number: int, problem: QssError | None = None) -> str:
    view, caller = ask(op.INCIDENT, id=number), current_caller()
    decisions = ask(op.DECISIONS, limit=MAX_PAGE).items
    domains = dict.fromkeys([*view.reach_by_domain, view.domain])
    return render_template(
        "incident.html",
        incident=view,
        graph=_graph(view),
        recovery=ask(op.RECOVERY, id=number, limit=PAGE, **given("offset")),
        decisions=[decision for decision in decisions if decision.incident == number],
        decides_for=[domain for domain in domains if caller.role in op.STEWARDS and caller.acts_for(domain)],
        problem=problem,
    )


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
    terms = {"reason": reason, "seen": form.get("seen") or "nothing"}
    match form.get("action"):
        case "ack":
            return ask(op.ACK, id=view.id, reason=reason)
        case "close":
            return ask(op.CLOSE, id=view.id, reason=reason)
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


def _graph(view: IncidentView) -> GraphView | None:
    try:
        return graph_of(view.dataset, direction="downstream")
    except (NotFound, Ambiguous):  # an incident outlives its dataset
        return None
