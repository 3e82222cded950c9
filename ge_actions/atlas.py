"""The `apache-atlas` client, with timeouts, retries, typed errors, a base path and failover. Replies stay JSON."""

from __future__ import annotations

import os
import pkgutil
import re
import time
from collections.abc import Callable
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

import requests
import tenacity
from apache_atlas.client import base_client
from apache_atlas.client.entity import EntityClient

from ge_actions.errors import Refused, Unreachable
from ge_actions.urls import without_credentials

_ABSENT_CODES = ("404-00-005", "404-00-009", "404-00-00A", "404-00-00B", "404-00-00C", "404-00-012")
_UNKNOWN_TYPE_CODES = ("404-00-001", "404-00-006", "400-00-014", "400-00-04B")
_ELSEWHERE = (301, 302, 303, 307, 308, 502, 503, 504)  # a passive server, a change-over, or a gateway with none behind
_WORTH_A_RETRY = (429, 500, 503)  # Atlas answers 500 when two writes meet on one entity
# 0.05 to 0.15 s at first, and twice that each time.
_BACKOFF = tenacity.wait_exponential(multiplier=0.05) + tenacity.wait_random_exponential(multiplier=0.1)


class AtlasError(Refused):
    @property
    def permanent(self) -> bool:
        return isinstance(self, Invalid)


class NotAtlas(AtlasError):
    """Something answers at that address, but not Atlas's API."""


class LoginRefused(AtlasError): ...


class NotAllowed(AtlasError):
    """Our user lacks a privilege."""


class UnknownType(AtlasError): ...


class Absent(AtlasError):
    """No entity or relationship has that guid or name."""


class Invalid(AtlasError):
    """Atlas will never take this content."""


class ServerFault(Unreachable):
    """Atlas is up, and failed on this request."""


class AtlasClient(base_client.AtlasClient):  # type: ignore[misc]
    """`urls` is one address, or a standby pair's with commas between. `auth` is anything that `requests` takes."""

    host: str
    """The address that answered last."""

    def __init__(
        self, urls: str, auth: Any = None, ca_bundle: str | None = None, timeout: float = 120, attempts: int = 6
    ) -> None:
        self.urls = [re.sub(r"(/api/atlas(/v2)?)?/*$", "", url.strip()) for url in urls.split(",") if url.strip()]
        if not self.urls or not all(url.lower().startswith(("http://", "https://")) for url in self.urls):
            raise ValueError("Atlas's address (QSS_ATLAS_URL) must start with http:// or https://")
        super().__init__(self.urls[0], auth)
        self.server_time: datetime | None = None
        """Atlas's own clock at its last reply."""
        self.sleep: Callable[[float], None] = time.sleep
        self._options: dict[str, Any] = {"timeout": (min(timeout, 10), timeout), "verify": ca_bundle}
        self._attempts = attempts

    @classmethod
    def from_environment(
        cls, urls: str, user: str | None = None, password_env: str = "QSS_ATLAS_PASSWORD", timeout: float = 120
    ) -> AtlasClient:
        environment = os.environ
        user = user or environment.get("QSS_ATLAS_USER")
        auth = make_auth(user, environment.get(password_env), environment.get("QSS_ATLAS_AUTH"))
        return cls(urls, auth, environment.get("QSS_ATLAS_CA_BUNDLE") or None, timeout)

    @property
    def location(self) -> str:
        return without_credentials(self.host)

    def call_api(self, api: Any, response_type: Any = None, query_params: Any = None, request_obj: Any = None) -> Any:
        """Every method of the library ends here. Its models would drop unknown keys, and triple the parsing."""
        return self._call(api.method.value, api.path, params=query_params, json=request_obj)

    def import_business_metadata(self, csv: str) -> Any:
        upload = {"file": ("scores.csv", csv.encode())}
        return self._call("POST", EntityClient.IMPORT_BUSINESS_METADATA.path, files=upload)

    def _call(self, method: str, path: str, **content: Any) -> Any:
        # Every request that we make can safely be made twice.
        # urllib3's Retry would spend all its attempts on the passive server before the other was asked.
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_result(lambda response: response.status_code in _WORTH_A_RETRY),
            stop=tenacity.stop_after_attempt(self._attempts),
            wait=_BACKOFF,
            sleep=self.sleep,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),  # the last reply
        )
        return self._read(retrying(self._ask_active_server, method, path, content))

    def _ask_active_server(self, method: str, path: str, content: dict[str, Any]) -> requests.Response:
        response, problems = None, []
        for url in sorted(self.urls, key=lambda url: url != self.host):
            try:
                # Redirects are not followed: they would turn a POST into a GET, or take the password elsewhere.
                response = self.session.request(
                    method, f"{url}/{path.lstrip('/')}", allow_redirects=False, **self._options, **content
                )
            except (OSError, ValueError) as error:  # the exception's own text can quote credentials
                hint = "; see QSS_ATLAS_CA_BUNDLE" if isinstance(error, requests.exceptions.SSLError) else ""
                problems.append(f"{without_credentials(url)} ({type(error).__name__}{hint})")
                continue
            if response.status_code not in _ELSEWHERE:
                self.host = url
                break
        if response is None:
            raise Unreachable(f"cannot reach Atlas at {' or '.join(problems)}")
        return response  # type: ignore[no-any-return]

    def _read(self, response: requests.Response) -> Any:
        status = response.status_code
        if status == 204:
            return None
        try:
            body = response.json()
        except ValueError:
            body = None
        if status == 200 and isinstance(body, dict):
            if "Date" in response.headers:
                self.server_time = parsedate_to_datetime(response.headers["Date"])
            return body

        said = f"Atlas at {self.location} answered HTTP {status}"
        code = str(body.get("errorCode", "")) if isinstance(body, dict) else ""
        message = f"Atlas: {' '.join(str(body.get('errorMessage')).split())[:300]} ({code})" if code else said
        if status == 401:
            raise LoginRefused(f"Atlas at {self.location} refused the user or the password", status)
        if status == 403:
            raise NotAllowed(message, status)
        if status == 500:
            raise ServerFault(message)
        if 300 <= status < 400:
            raise Unreachable(f"{said}, as a passive server or a login page does; give the active server's URL too")
        if status in (408, 429) or status > 500:
            raise Unreachable(message)
        if code.endswith(_ABSENT_CODES):
            raise Absent(message, status)
        if code.endswith(_UNKNOWN_TYPE_CODES):
            raise UnknownType(f"{message}; has `qss atlas setup` been run?", status)
        if code or status in (400, 413, 414, 431):  # Atlas gives invalid input a 404 too
            raise Invalid(message, status)
        raise NotAtlas(f"{self.location} does not answer as Atlas's API does (HTTP {status}); check the URL", status)


def make_auth(user: str | None, password: str | None, factory: str | None) -> Any:
    """`factory` is `module:callable`, which returns a `requests` auth, such as requests_kerberos:HTTPKerberosAuth."""
    if not factory:
        return (user.encode(), (password or "").encode()) if user else None
    try:
        auth = pkgutil.resolve_name(factory)()
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise ValueError(f"QSS_ATLAS_AUTH cannot be loaded: {error}") from None
    if not callable(auth):
        raise ValueError("QSS_ATLAS_AUTH must name something that returns a `requests` auth")
    return auth
