"""A dataset's status and trust score, as a picture for a README or a dashboard."""

from hmac import compare_digest

from flask import Blueprint, Response, g, render_template, request, url_for

from qss.documents import operations as op
from qss.model.access import Caller
from qss.service.operators.tokens import badge_keys
from qss.web.session import ask, current_caller

routes = Blueprint("badges", __name__)


@routes.get("/badge.svg")
def badge() -> Response:
    dataset, key = request.args.get("id", ""), request.args.get("key", "").encode()
    # A README cannot send a token.
    if key and any(compare_digest(key, one.encode()) for one in badge_keys(g.service, dataset).values()):
        g.caller = Caller("a badge", "reader")
    return Response(
        render_template("badge.svg", quality=ask(op.QUALITY, id=dataset, risks=0)), mimetype="image/svg+xml"
    )


def badge_markdown(dataset: str) -> str:
    key = badge_keys(g.service, dataset).get(current_caller().name)
    paths = url_for("ui.badges.badge", id=dataset, key=key), url_for("ui.pages.dataset", id=dataset)
    image, page = (
        g.service.alerting.public_url.rstrip("/")
        + path.removeprefix(request.script_root).replace("(", "%28").replace(")", "%29")
        for path in paths
    )
    return f"[![Trust score]({image})]({page})"
