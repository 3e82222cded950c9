"""Incidents, and the forms with which stewards decide them."""

from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from qss.api.errors import status_of
from qss.model import operations as op
from qss.model.documents import Quality
from qss.model.errors import Ambiguous, InvalidInput, NotFound, QssError, Unauthenticated
from qss.model.limits import MAX_PAGE
from qss.model.stewardship import DecisionView, IncidentView
from qss.web.pages import PAGE, given, graph_of
from qss.web.session import ask, current_caller

routes = Blueprint("incidents", __name__)


@routes.get("/incidents")
def incidents() -> str:
    return render_template("incidents.html", incidents=ask(op.INCIDENTS, limit=PAGE, **given("offset", "cleared")))


@routes.get("/incidents/<int:number>")
def incident(number: int, problem: QssError | None = None) -> str:
    view, caller = ask(op.INCIDENT, id=number), current_caller()
    quality = _quality(view)
    decisions = ask(op.DECISIONS, limit=MAX_PAGE).items
    domains = dict.fromkeys([*view.reach_by_domain, view.domain])
    return render_template(
        "incident.html",
        incident=view,
        quality=quality,
        graph=quality and graph_of(quality.dataset, direction="downstream"),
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
    fields: dict[str, Any] = {"reason": form.get("reason", "").strip(), "id": view.id}
    if not fields["reason"]:
        raise InvalidInput("give a reason; it goes on the record")
    match form.get("action"):
        case "ack":
            return ask(op.ACK, **fields)
        case "release":
            return ask(op.RELEASE, **fields, consumer=form.get("consumer"), duration=form.get("duration"))
        case "revoke":
            return ask(op.REVOKE, **fields | {"id": form.get("decision")})
        case "reject":
            return ask(op.REJECT, **fields | _batch_as_seen(view))
        case "override":
            if not (checks := form.getlist("checks")):
                raise InvalidInput("tick the checks to override")
            return ask(op.OVERRIDE, **fields | _batch_as_seen(view), checks=checks, duration=form.get("duration"))
    raise InvalidInput("the form names no decision")


def _batch_as_seen(view: IncidentView) -> dict[str, str]:
    """A page may have been open for hours. Nobody should accept data that they have not looked at."""
    if request.form.get("validated_at") != str(ask(op.QUALITY, id=view.dataset).validated_at):
        raise InvalidInput("a newer result has come since this page was opened; look at it, then decide again")
    return {"id": view.dataset}


def _quality(view: IncidentView) -> Quality | None:
    try:
        return ask(op.QUALITY, id=view.dataset)
    except (NotFound, Ambiguous):  # an incident outlives its dataset
        return None
