"""A form that was sent after its sender's session had ended. A cookie keeps it while they sign in."""

import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from urllib.parse import parse_qsl, urlencode, urlsplit

from flask import Response, after_this_request, current_app, g, request, url_for
from werkzeug.datastructures import ImmutableMultiDict

COOKIE = "qss_draft"
_LONGEST = 3_300
"""Browsers take 4 KB for a cookie, and nginx as much for all of an answer's headers."""


def page_of_form() -> str:
    """The page that shows the form being sent: the one at its own address, or else the one that it came from."""
    endpoint, _ = current_app.url_map.bind("").match(request.path, "GET")
    if endpoint != "ui.unknown":
        return request.full_path
    came_from = urlsplit(request.referrer or "")
    return f"{came_from.path.removeprefix(request.script_root)}?{came_from.query}"


def keep(page: str) -> bool:
    """Keep the form being sent, for this page. Returns False if it is too long."""
    fields = urlencode(list(request.form.items(multi=True)))
    packed = urlsafe_b64encode(zlib.compress(f"{page.partition('?')[0]}?{fields}".encode())).decode()
    if len(packed) > _LONGEST:
        return False

    @after_this_request
    def set_cookie(response: Response) -> Response:
        path = url_for("ui.pages.front")
        response.set_cookie(COOKIE, packed, max_age=3_600, path=path, httponly=True, samesite="Lax", secure=over_tls())
        return response

    return True


def restore() -> None:
    """On a draft's page, put it in `request.form`, from which templates fill a form in again. Nothing is sent."""
    try:
        page, _, fields = zlib.decompress(urlsafe_b64decode(request.cookies[COOKIE])).decode().partition("?")
    except (KeyError, ValueError, zlib.error):
        return
    if page == request.path:
        request.form = g.draft = ImmutableMultiDict(parse_qsl(fields, keep_blank_values=True))
        after_this_request(_forget_once_shown)


def _forget_once_shown(response: Response) -> Response:
    if response.status_code == 200:
        response.delete_cookie(COOKIE, path=url_for("ui.pages.front"))
    return response


def over_tls() -> bool:
    """Whether the browser sent this form over TLS, which a proxy may have taken off."""
    return request.is_secure or request.headers.get("Origin", "").startswith("https://")
