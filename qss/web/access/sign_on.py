"""Single sign-on. Each step is a link: the content security policy lets no form lead to another site."""

from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from flask import Blueprint, Flask, current_app, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from qss.api.errors import status_of
from qss.model.errors import NotFound, QssError
from qss.service.core import Service
from qss.service.operators.people import admit
from qss.web.access.session import enter_as_person, public_address, sign_in_page

if TYPE_CHECKING:
    from qss.web.access.provider import Provider

_LONGEST_DESTINATION = 1_000
"""It travels in a cookie."""

routes = Blueprint("sign_on", __name__, url_prefix="/sso")


def set_up(app: Flask, service: Service) -> None:
    if service.sign_on is None:
        return
    from qss.web.access.provider import Provider

    public = urlsplit(service.alerting.public_url or "")
    app.config.update(
        SECRET_KEY=service.sign_on.session_secret,
        SESSION_COOKIE_NAME="qss_session",
        SESSION_COOKIE_PATH=quote(f"{public.path.rstrip('/')}/ui/", safe="/%"),
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=public.scheme == "https",
    )
    app.extensions["provider"] = Provider(app, service.sign_on)


@routes.get("/start")
def start() -> ResponseReturnValue:
    g.destination = request.args.get("destination", "")
    destination = g.destination if len(g.destination) <= _LONGEST_DESTINATION else ""
    return redirect(_provider().sign_in_url(public_address(url_for(".callback")), destination))


@routes.get("/callback")
def callback() -> ResponseReturnValue:
    g.destination = _provider().destination()
    person = _provider().person()
    return enter_as_person(person.name, admit(g.service, *person), g.destination)


@routes.get("/sign-out")
def sign_out() -> ResponseReturnValue:
    if url := _provider().sign_out_url():
        return redirect(url)
    raise NotFound("the provider names no page for signing out; sign out on its own site")


@routes.errorhandler(QssError)
def explain(error: QssError) -> ResponseReturnValue:
    return sign_in_page(g.get("destination", ""), str(error)), status_of(error)


def _provider() -> "Provider":
    provider: Provider | None = current_app.extensions.get("provider")
    if provider is None:
        raise NotFound("this server has no single sign-on")
    return provider
