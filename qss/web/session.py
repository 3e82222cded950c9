"""Signing in. The token travels in a cookie that only the page accepts, so any replica can answer."""

from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from qss.api.access import bearer_token, identify, require_role
from qss.documents.operations import Answer, Operation
from qss.model.access import Caller
from qss.model.errors import Forbidden, Unauthenticated
from qss.model.validation import validated
from qss.service.dispatch import perform

COOKIE = "qss_token"

routes = Blueprint("session", __name__)


def current_caller() -> Caller:
    caller: Caller = g.caller or identify(g.service, bearer_token() or request.cookies.get(COOKIE))
    g.caller = caller
    return caller


def ask(operation: Operation[Any, Answer], /, **fields: Any) -> Answer:
    """As the visitor. A field that a form left empty is not given."""
    caller = current_caller()
    require_role(caller, operation)
    given = {name: value for name, value in fields.items() if value not in (None, "")}
    return perform(replace(g.service, caller=caller), operation, validated(operation.request, given))


def refuse_other_sites() -> None:
    """Browsers say where a form was sent from, and no page can make them lie. What does not say is refused too."""
    if site := request.headers.get("Sec-Fetch-Site"):
        is_ours = site == "same-origin"
    else:  # sent only over TLS and to localhost
        hosts = request.host, urlsplit(g.service.alerting.public_url).netloc
        is_ours = request.headers.get("Origin", "").partition("://")[2] in filter(None, hosts)
    if not is_ours:
        raise Forbidden("this form was not sent from our own page")


def sign_in_page(problem: str | None, destination: str | None) -> ResponseReturnValue:
    return render_template("sign_in.html", problem=problem, destination=destination or ""), 401


@routes.post("/sign-in")
def sign_in() -> ResponseReturnValue:
    token, destination = request.form.get("token", "").strip(), request.form.get("destination", "")
    try:
        identify(g.service, token)
    except Unauthenticated:
        return sign_in_page("That token is unknown or revoked.", destination)
    is_a_page = destination.startswith("/ui/") and destination.isprintable()
    response = redirect(request.script_root + destination if is_a_page else _front(), 303)
    over_tls = request.is_secure or request.headers.get("Origin", "").startswith("https://")
    # Lax, so that the link in an alert opens signed in.
    response.set_cookie(COOKIE, token, path=_front(), httponly=True, samesite="Lax", secure=over_tls)
    return response


@routes.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    response = redirect(_front(), 303)
    response.delete_cookie(COOKIE, path=_front())
    return response


def _front() -> str:
    return url_for("ui.pages.front")
