"""Serve under a path, such as the /qss of https://example.com/qss."""

from collections.abc import Iterable
from urllib.parse import unquote, urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment


def under_path_of(public_url: str, app: WSGIApplication) -> WSGIApplication:
    """The application, with this URL's path in every link. Requests may leave that path out, as probes do."""
    prefix = unquote(urlsplit(public_url).path, "latin-1").rstrip("/")  # WSGI's encoding

    def prefixed(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if not environ.get("SCRIPT_NAME"):  # else gunicorn has been told the prefix, and has taken it off
            environ["SCRIPT_NAME"] = prefix
            if f"{environ['PATH_INFO']}/".startswith(f"{prefix}/"):
                environ["PATH_INFO"] = environ["PATH_INFO"].removeprefix(prefix) or "/"
        return app(environ, start_response)

    return prefixed if prefix else app
