"""Signing in. The token, or the signed name of a person, is in a cookie that only the page accepts.

The server keeps nothing, so any replica can answer.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from flask import Blueprint, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from qss.api.access import bearer_token, identify, require_role
from qss.documents.operations import Answer, Operation
from qss.model.access import Caller
from qss.model.errors import Forbidden, Unauthenticated
from qss.model.sign_on import SignOn
from qss.model.validation import validated
from qss.service.dispatch import perform
from qss.service.operators.tokens import is_open
from qss.web.access import drafts

COOKIE = "qss_token"

routes = Blueprint("session", __name__)


def current_caller() -> Caller:
    token = bearer_token() or request.cookies.get(COOKIE)
    caller: Caller = g.caller or (None if token else _person()) or identify(g.service, token)
    g.caller = caller
    return caller


def ask(operation: Operation[Any, Answer], /, **fields: Any) -> Answer:
    """As the visitor. A field that a form left empty is not given."""
    return prepared(operation, **fields)()


def prepared(operation: Operation[Any, Answer], /, **fields: Any) -> Callable[[], Answer]:
    """What `ask` calls, once the visitor and the fields have been checked. It can run outside the request."""
    caller = current_caller()
    require_role(caller, operation)
    given = {name: value for name, value in fields.items() if value not in (None, "")}
    return partial(perform, replace(g.service, caller=caller), operation, validated(operation.request, given))


def refuse_other_sites() -> None:
    """Browsers say where a form was sent from, and no page can make them lie. What does not say is refused too."""
    if site := request.headers.get("Sec-Fetch-Site"):
        is_ours = site == "same-origin"
    else:  # sent only over TLS and to localhost
        hosts = request.host, urlsplit(g.service.alerting.public_url or "").netloc
        is_ours = request.headers.get("Origin", "").partition("://")[2] in filter(None, hosts)
    if not is_ours:
        raise Forbidden("this form was not sent from our own page")


def public_address(path: str) -> str:
    """The whole address of one of our paths: under QSS_PUBLIC_URL, or else as this visitor has reached the server."""
    root: str = g.service.alerting.public_url or request.url_root
    return root.rstrip("/") + path.removeprefix(request.script_root)


def ask_to_sign_in() -> ResponseReturnValue:
    """The answer to a visitor who is not signed in. It leads back to what they were doing."""
    if request.method != "POST":
        return sign_in_page(request.full_path), 401
    page = drafts.page_of_form()
    if drafts.keep(page):
        return sign_in_page(page, "Your session has ended, so nothing was sent. Sign in to get your form back."), 401
    too_long = "Your session has ended, and your form is too long to keep. Sign in in another tab, and reload this one."
    return sign_in_page(page, too_long), 401


def sign_in_page(destination: str, problem: str | None = None) -> str:
    # At the public address, since the provider sends the browser back there, and the cookie must be there too.
    sign_on = g.service.sign_on and public_address(url_for("ui.sign_on.start", destination=destination or None))
    return render_template(
        "sign_in.html", problem=problem, destination=destination, sign_on=sign_on, is_open=is_open(g.service)
    )


@routes.get("/sign-in")
def sign_in_form() -> str:
    return sign_in_page(request.args.get("destination", ""))


@routes.post("/sign-in")
def sign_in() -> ResponseReturnValue:
    token, destination = request.form.get("token", "").strip(), request.form.get("destination", "")
    try:
        identify(g.service, token)
    except Unauthenticated:
        return sign_in_page(destination, "That token is unknown or revoked."), 401
    _forget_person()
    response = _lead_on(destination)
    # Lax, so that the link in an alert opens signed in.
    response.set_cookie(COOKIE, token, path=_front(), httponly=True, samesite="Lax", secure=drafts.over_tls())
    return response


def enter_as_person(name: str, groups: list[str], destination: str) -> Response:
    """The cookie holds groups and not a role, so that a change of QSS_OIDC_GROUPS counts at once."""
    session["person"] = {"name": name, "groups": groups, "since": g.service.clock().timestamp()}
    response = _lead_on(destination)
    response.delete_cookie(COOKIE, path=_front())
    return response


@routes.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    was_a_person = _forget_person()
    response = redirect(url_for(".sign_in_form", left="sso") if was_a_person else _front(), 303)
    for cookie in (COOKIE, drafts.COOKIE):
        response.delete_cookie(cookie, path=_front())
    return response


def _person() -> Caller | None:
    """Who has come by single sign-on, while that lasts."""
    sign_on: SignOn | None = g.service.sign_on
    if sign_on is None or (person := session.get("person")) is None:
        return None
    if g.service.clock().timestamp() >= person["since"] + sign_on.session_length.total_seconds():
        return None
    return sign_on.caller(person["name"], person["groups"])


def _forget_person() -> bool:
    return bool(g.service.sign_on and session.pop("person", None))


def _lead_on(destination: str) -> Response:
    is_a_page = destination.startswith("/ui/") and destination.isprintable()
    return redirect(request.script_root + destination if is_a_page else _front(), 303)


def _front() -> str:
    return url_for("ui.pages.front")
