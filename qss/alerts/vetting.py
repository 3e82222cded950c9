"""Check a route before it is stored: that it can work, and that one sent over the API stays within what is allowed."""

import re
from fnmatch import fnmatchcase

from urllib3.util import parse_url

from qss.alerts.routes import VARIABLE, Route
from qss.alerts.services import apprise_service
from qss.model.errors import Forbidden, InvalidInput
from qss.model.outbox import Alerting
from qss.policy.rules import Webhook

# Those whose only host is in the address. What any other service calls is apprise's business, so it is allowed by name.
_BY_HOST = {"mailto", "mailtos", "json", "jsons", "form", "forms", "xml", "xmls", "workflow", "workflows"}
# Apprise has more, which read files, fetch templates or follow redirects.
_PLAIN_OPTIONS = {
    "to",
    "cc",
    "bcc",
    "from",
    "name",
    "reply",
    "user",
    "pass",
    "smtp",
    "mode",
    "format",
    "pa",
    "api-version",
}


def vet(route: Route, alerting: Alerting, over_api: bool) -> None:
    try:
        if over_api:
            _check_variables(route, alerting.variables)
        # Another process may do the sending, and have variables that this one lacks.
        if VARIABLE.fullmatch(route.address) or (VARIABLE.search(route.address) and not over_api):
            return
        address = Route(route.name, route.address).resolved(alerting.environment)
        host = _webhook_host(address) if isinstance(route.target, Webhook) else _service_host(address, over_api)
        if over_api and not any(fnmatchcase(host, allowed.lower()) for allowed in alerting.hosts):
            shown = "its host" if VARIABLE.search(route.address) else host
            raise Forbidden(f"the operator has not allowed {shown}; see QSS_NOTIFY_HOSTS")
    except (Forbidden, InvalidInput) as error:
        raise type(error)(f"the route {route.name}: {error}") from None


def _check_variables(route: Route, offered: tuple[str, ...]) -> None:
    for name in route.variables:
        if not any(fnmatchcase(name, pattern) for pattern in offered):
            raise Forbidden("it names a variable that the operator has not offered; see QSS_NOTIFY_ENV")


def _webhook_host(address: str) -> str:
    try:
        url = parse_url(address)  # as requests will read it
    except ValueError:
        url = None
    if url is None or url.scheme not in ("http", "https") or not url.host or "\\" in address:
        raise InvalidInput("a webhook's address must be an http:// or https:// URL")
    return url.host.lower()


def _service_host(address: str, over_api: bool) -> str:
    if not over_api:
        apprise_service(address)
        return ""
    # Before apprise sees it: some options take effect as the address is read.
    scheme, _, rest = address.lower().partition("://")
    options = {option.partition("=")[0] for option in re.split("[?&;]", rest.partition("?")[2]) if option}
    if scheme in ("http", "https") or options - _PLAIN_OPTIONS:
        raise Forbidden(f"over the API it takes the service's own scheme, and only {', '.join(sorted(_PLAIN_OPTIONS))}")
    service = apprise_service(address)
    return str(getattr(service, "smtp_host", None) or service.host).lower() if scheme in _BY_HOST else f"{scheme}://"
