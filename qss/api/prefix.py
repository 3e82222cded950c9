"""Serve under a path, such as the /qss of https://example.com/qss."""

from collections.abc import Iterable
from functools import cache
from urllib.parse import unquote, urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask


def serve_under_path_of(public_url: str, app: Flask) -> None:
    """Put this URL's path into every link. Requests may leave that path out, as probes and some proxies do."""
    url, unprefixed = urlsplit(public_url), app.wsgi_app
    prefix = unquote(url.path, "latin-1").rstrip("/")  # WSGI's encoding

    @cache  # asked late, once the page has added its routes
    def begins_a_route() -> bool:
        """Then the proxy must take the prefix off: we cannot tell whether it already has."""
        return any(_is_under(prefix, route.rule) for route in app.url_map.iter_rules())

    def prefixed(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if not environ.get("SCRIPT_NAME"):  # else gunicorn has been told the prefix, and has taken it off
            environ["SCRIPT_NAME"] = prefix
            if _is_under(prefix, environ["PATH_INFO"]) and not begins_a_route():
                environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(prefix) or "/"
        return unprefixed(environ, start_response)

    if url.netloc and prefix:  # with no scheme, the host would pass for a path
        app.wsgi_app = prefixed  # type: ignore[method-assign]


def _is_under(prefix: str, path: str) -> bool:
    return f"{path}/".startswith(f"{prefix}/")
