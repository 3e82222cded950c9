"""The client of the service's REST API."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote

from ge_actions.errors import Hold, Refused, Unreachable
from ge_actions.urls import without_credentials

if TYPE_CHECKING:
    import requests

OnError = Literal["hold", "allow"]

_TRY_LATER = (408, 429)


class ServiceClient:
    """`url` defaults to `QSS_URL`. Unless it is given, the token is read from the variable `token_env`."""

    def __init__(
        self, url: str | None = None, token_env: str = "QSS_TOKEN", timeout: float = 30, token: str | None = None
    ) -> None:
        self.url = (url or os.environ.get("QSS_URL", "")).rstrip("/")
        if not self.url.lower().startswith(("http://", "https://")):
            raise ValueError("the service's address must start with http:// or https://; set QSS_URL")
        self._token, self._token_env = token, token_env
        self._timeout = timeout

    def send_result(self, result: Mapping[str, Any]) -> dict[str, Any]:
        """Post one result in the plain format. Sending it again changes nothing."""
        reply = self.request("POST", "/results", json=result)
        if "results" not in reply:
            raise Unreachable(f"{without_credentials(self.url)} did not confirm the result: is it the service?")
        return reply

    def gate(
        self,
        *datasets: str,
        inputs_of: str | Sequence[str] | None = None,
        consumer: str | None = None,
        min_trust: float | None = None,
        validated_since: datetime | str | None = None,
        pull: bool = False,
        on_error: OnError = "hold",
    ) -> dict[str, Any]:
        """Ask the gate. `on_error` decides when the service cannot be reached; an unknown name raises `Refused`."""
        question = {
            "dataset": list(datasets),
            "inputs_of": inputs_of,
            "consumer": consumer,
            "min_trust": min_trust,
            "validated_since": validated_since and str(validated_since),
            "pull": pull or None,
        }
        try:
            return self._decision("/gate", question)
        except Unreachable as error:
            return answer_on_error(on_error, "unreachable", str(error), datasets)

    def require(self, *datasets: str, **question: Any) -> dict[str, Any]:
        """As `gate`, but raise `Hold` unless the answer is `allow`."""
        answer = self.gate(*datasets, **question)
        if answer["decision"] != "allow":
            raise Hold(answer)
        return answer

    def verdict(self, dataset: str, result: str) -> dict[str, Any]:
        """On one result alone: its gating checks, and what stewards have decided about them."""
        return self._decision(f"/datasets/{quote(dataset, safe='')}/verdict", {"result": result})

    def _decision(self, path: str, question: Mapping[str, Any]) -> dict[str, Any]:
        answer = self.request("GET", path, params=question)
        if answer.get("decision") not in ("allow", "hold"):
            raise Unreachable(f"{without_credentials(self.url)} gave no decision: is it the service?")
        return answer

    def request(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        """Call any route, with the `params`, `json` or `data` of `requests`."""
        import requests  # slow to import, and a local `qss` command loads this module without using it

        token = (self._token or os.environ.get(self._token_env, "")).strip()
        try:
            response = requests.request(
                method,
                self.url + path,
                headers={"Authorization": f"Bearer {token}"} if token else {},
                timeout=self._timeout,
                allow_redirects=False,  # a redirected POST turns into a GET, and its 200 would pass for delivery
                **options,
            )
        except (OSError, ValueError) as error:
            # The exception's own text can quote the token.
            said = f"cannot reach {without_credentials(self.url)} ({type(error).__name__})"
            if isinstance(error, requests.exceptions.SSLError):
                said += ": TLS failed; if its certificate is from your own CA, set REQUESTS_CA_BUNDLE"
            elif type(error) is OSError:  # how requests says that the CA bundle is missing
                said += f": {error}"
            raise Unreachable(said) from None
        return self._read(response)

    def _read(self, response: requests.Response) -> dict[str, Any]:
        status = response.status_code
        try:
            body = response.json()
        except ValueError:
            body = None
        said = f"{without_credentials(self.url)} answered HTTP {status}"
        message = body.get("message") if isinstance(body, dict) else None
        if 400 <= status < 500 and status not in _TRY_LATER:
            raise Refused(message or said, status)
        if status >= 300 or not isinstance(body, dict):
            raise Unreachable(f"{said}: {message or 'not a reply of the service'}")
        return body


def answer_on_error(on_error: OnError, code: str, problem: str, datasets: Sequence[str] = ()) -> dict[str, Any]:
    """The answer that stands in for the gate's when it could not give one."""
    reason = {"code": code, "dataset": datasets[0] if datasets else None, "message": f"No verdict: {problem}."}
    if on_error == "allow":
        return {"decision": "allow", "reasons": [], "warnings": [reason]}
    return {"decision": "hold", "reasons": [reason], "warnings": []}
