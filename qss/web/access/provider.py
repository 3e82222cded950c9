"""The OpenID Connect provider, through Authlib: the authorization code flow with PKCE, state and nonce."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import requests
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import MismatchingStateError
from authlib.integrations.flask_client import OAuth
from flask import Flask, request, session

from qss.model.errors import Forbidden, Unavailable
from qss.model.limits import MAX_NAME
from qss.model.sign_on import SignOn

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10


class Person(NamedTuple):
    subject: str
    """The provider's own id, which outlasts a change of name."""
    name: str
    groups: list[str]


class Provider:
    """It is first asked when someone signs in, so the server starts and tokens work while it is down."""

    def __init__(self, app: Flask, settings: SignOn) -> None:
        self._settings = settings
        self._client: Any = OAuth(app).register(
            "provider",
            client_id=settings.client_id,
            client_secret=settings.client_secret,
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": f"openid {settings.scopes}",
                "code_challenge_method": "S256",
                "default_timeout": _TIMEOUT_SECONDS,
            },
        )

    def sign_in_url(self, callback: str, destination: str) -> str:
        """Where to send the browser. What its return is checked against goes into the session's cookie."""
        with self._explaining():
            if "authorization_endpoint" not in self._discover():
                raise ValueError("the provider names no authorization_endpoint")
            attempt = self._client.create_authorization_url(callback)
        self._client.save_authorize_data(redirect_uri=callback, destination=destination, **attempt)
        return str(attempt["url"])

    def destination(self) -> str:
        """The page that the returning browser first asked for."""
        attempt = self._client.framework.get_state_data(session, request.args.get("state")) or {}
        return str(attempt.get("destination", ""))

    def person(self) -> Person:
        """Who the returning browser's code belongs to."""
        name_claim, groups_claim = self._settings.name_claim, self._settings.groups_claim
        with self._explaining():
            token = self._client.authorize_access_token()
            if not (claims := token.get("userinfo")):
                raise Forbidden("the provider sent no ID token")
            # Some providers keep these out of the ID token.
            if {name_claim, groups_claim} - claims.keys() and "userinfo_endpoint" in self._client.server_metadata:
                if (more := self._client.userinfo(token=token)).get("sub") != claims["sub"]:
                    raise Forbidden("the provider's UserInfo is of another person than its ID token")
                claims = {**more, **claims}
        name, groups = claims.get(name_claim), claims.get(groups_claim)
        if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= MAX_NAME):
            raise Forbidden(f"the provider gave no name in the claim {name_claim!r}; see QSS_OIDC_NAME_CLAIM")
        if name_claim == "email" and claims.get("email_verified") in (False, "false"):
            raise Forbidden(f"the provider has not verified that {name} is your address")
        listed = groups if isinstance(groups, list) else [groups]
        return Person(str(claims["sub"]), name, [group for group in listed if isinstance(group, str)])

    def sign_out_url(self) -> str | None:
        """Where the provider ends its own session, if it says."""
        with self._explaining():
            if "end_session_endpoint" not in self._discover():
                return None
            return str(self._client.create_logout_url(client_id=self._settings.client_id)["url"])

    def _discover(self) -> dict[str, Any]:
        """Asked anew each time, so that an outage is told here, and not by the browser's own error page."""
        self._client.server_metadata.pop("_loaded_at", None)
        try:
            return dict(self._client.load_server_metadata())
        except (TypeError, AttributeError):  # Authlib takes any JSON for an object
            raise ValueError("the provider's configuration is no JSON object") from None

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except MismatchingStateError:
            raise Forbidden("this sign-in is too old, or began in another browser; try again") from None
        except AuthlibBaseError as error:
            log.warning("single sign-on failed: %r", str(error))
            raise Forbidden(f"single sign-on failed: {str(error)[:300]}") from None
        except (requests.RequestException, ValueError) as error:  # the second is for an answer that is not JSON
            log.warning("single sign-on failed: %s", error)
            raise Unavailable(f"the provider at {self._settings.issuer} {_fault(error)}") from None


def _fault(error: Exception) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return "has no certificate that this server trusts; see REQUESTS_CA_BUNDLE"
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"answers with the status {error.response.status_code}; if that lasts, check QSS_OIDC_ISSUER"
    if isinstance(error, ValueError):
        return "does not answer as OpenID Connect does; check QSS_OIDC_ISSUER"
    return "does not answer; try again later"
