"""Who may call the API."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from flask import request

from qss.model.errors import Forbidden


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def guard_open_server() -> None:
    """With no tokens, any program on this machine may call. A web page that its user happens to visit may not."""
    if not is_loopback(urlsplit(f"//{request.host}").hostname):
        raise Forbidden("this server has no tokens, so it answers only as localhost")
    from_elsewhere = request.headers.get("Origin", request.host_url).rstrip("/") != request.host_url.rstrip("/")
    if from_elsewhere:
        raise Forbidden("requests from other sites' pages are refused")
