"""Sends alerts as a signed JSON webhook, or through apprise. No error here quotes an address."""

import hmac
import json
from collections.abc import Mapping, Sequence
from typing import Any

import requests

from qss.alerts.faults import http_fault
from qss.alerts.routes import Route
from qss.alerts.services import notify
from qss.model.errors import InvalidInput, Unavailable
from qss.model.outbox import Failure, Message
from qss.policy.rules import Webhook

TIMEOUT_SECONDS = 10


class RouteChannel:
    batch_size = 1  # so that an outage cannot let a later message overtake

    def __init__(self, route: Route | None, environment: Mapping[str, str]) -> None:
        self._route = route
        self._environment = environment

    def send(self, messages: Sequence[Message]) -> dict[int, Failure]:
        return {message.id: failure for message in messages if (failure := self._send(message.payload))}

    def _send(self, payload: dict[str, Any]) -> Failure | None:
        if self._route is None:
            return Failure("this route is no longer in the policy", permanent=True)
        try:
            address = self._route.resolved(self._environment)
            if isinstance(self._route.target, Webhook):
                return _post(address, self._environment.get(self._route.target.secret_env or ""), payload)
            return notify(address, payload)
        except InvalidInput as error:
            raise Unavailable(str(error)) from None  # the operator can mend it, so the messages wait


def _post(address: str, secret: str | None, payload: dict[str, Any]) -> Failure | None:
    content = json.dumps(payload, sort_keys=True).encode()
    headers = {"Content-Type": "application/json", "Idempotency-Key": payload["id"], "X-QSS-Event": payload["event"]}
    if secret:
        headers["X-QSS-Signature"] = "sha256=" + hmac.new(secret.encode(), content, "sha256").hexdigest()
    try:
        options: dict[str, Any] = {"timeout": TIMEOUT_SECONDS, "allow_redirects": False, "stream": True}
        with requests.post(address, content, headers=headers, **options) as reply:
            status = reply.status_code
    except (OSError, ValueError) as error:
        raise Unavailable(f"cannot reach the receiver ({type(error).__name__})") from None
    if http_fault(status) == "message":
        return Failure(f"the receiver answered HTTP {status}", permanent=True)
    if status >= 300:
        raise Unavailable(f"the receiver answered HTTP {status}")
    return None
