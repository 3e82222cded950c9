"""Who is calling."""

from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from flask import request

from qss.documents.operations import Operation
from qss.model.access import ANONYMOUS, Caller
from qss.model.errors import Forbidden
from qss.service.core import Service
from qss.service.operators import tokens


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def bearer_token() -> str | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def identify(service: Service, token: str | None) -> Caller:
    if caller := tokens.authenticate(service, token):
        return caller
    # With no tokens, any program on this machine may call. A web page that its user happens to visit may not.
    if not is_loopback(urlsplit(f"//{request.host}").hostname):
        raise Forbidden("this server has no tokens, so it answers only as localhost")
    if request.headers.get("Origin", request.host_url).rstrip("/") != request.host_url.rstrip("/"):
        raise Forbidden("requests from other sites' pages are refused")
    return Caller(ANONYMOUS, over_api=True)


def require_role(caller: Caller, operation: Operation[Any, Any]) -> None:
    if caller.role not in operation.roles:
        raise Forbidden(f"{caller.name} is a {caller.role}, and this takes the role {' or '.join(operation.roles)}")
