"""A dataset's status and trust score, as a picture for a README or a dashboard."""

from urllib.parse import urlsplit

from flask import Blueprint, Response, g, render_template, request, url_for

from qss.api.access import is_loopback
from qss.api.errors import status_of
from qss.documents import operations as op
from qss.model.access import Caller
from qss.model.errors import NotFound, QssError, Unauthenticated
from qss.model.sign_on import PERSON
from qss.service.operators import badge_keys
from qss.service.operators.tokens import is_open
from qss.web.access.session import ask, current_caller, public_address

routes = Blueprint("badges", __name__)


@routes.get("/badge.svg")
def badge() -> Response:
    dataset = request.args.get("id", "")
    if badge_keys.is_valid(g.service, request.args.get("key", ""), dataset):  # a README cannot send a token
        g.caller = Caller("a badge", "reader")
    return Response(
        render_template("badge.svg", quality=ask(op.QUALITY, id=dataset, risks=0)), mimetype="image/svg+xml"
    )


@routes.errorhandler(QssError)
def explain(error: QssError) -> Response:
    """A picture that says why there is no score, where an error page would show as a broken image."""
    if isinstance(error, Unauthenticated):
        words = "key missing or ended: copy the badge again"
    else:
        words = "no such dataset" if isinstance(error, NotFound) else error.code.replace("_", " ")
    # A proxy for a README's images may pass on nothing but a success.
    status = 200 if (request.accept_mimetypes.best or "").startswith("image/") else status_of(error)
    return Response(render_template("no_badge.svg", words=words), status, mimetype="image/svg+xml")


def badge_markdown(dataset: str) -> str:
    key = badge_keys.key_for(g.service, current_caller().name, dataset)
    paths = url_for("ui.badges.badge", id=dataset, key=key), url_for("ui.pages.dataset", id=dataset)
    image, page = (public_address(path.replace("(", "%28").replace(")", "%29")) for path in paths)
    return f"[![Trust score]({image})]({page})"


@routes.app_template_global()
def badge_limits() -> list[str]:
    """Where and when a badge that is copied now will not work."""
    limits = []
    if is_loopback(urlsplit(public_address("/")).hostname):
        limits.append("Its address works only on this machine; set QSS_PUBLIC_URL for one that others can reach.")
    if is_open(g.service):
        limits.append("It has no key, since the server has no tokens. Once the first is created, copy it again.")
    if current_caller().name.endswith(PERSON):
        limits.append(f"It stops once you have not signed in for {badge_keys.LONGEST_ABSENCE.days} days.")
    return limits
