"""Tokens and the audit log."""

import hashlib
import secrets

from qss.documents.operations import AuditPage, TokenPage
from qss.documents.requests import Paged
from qss.documents.stewardship import Named, NewToken, TokenRequest, TokenView
from qss.model.access import Caller
from qss.model.errors import InvalidInput, NotFound, Unauthenticated
from qss.model.sign_on import PERSON
from qss.service.core import Service
from qss.store import audit, tokens


def is_open(service: Service) -> bool:
    """Whether anyone may call: there is no single sign-on, and there has never been a token."""
    with service.store.read() as db:
        return not (service.sign_on or tokens.any_ever(db))


def authenticate(service: Service, token: str | None) -> Caller | None:
    """The caller that a token belongs to, or None while the server is open. A missing or bad token raises."""
    with service.store.read(consistent=False) as db:
        found = tokens.caller_with(db, _hashed(token)) if token else None
        if found is None and not (service.sign_on or tokens.any_ever(db)):
            return None
    if found is None:
        raise Unauthenticated("the token is unknown or revoked" if token else "a token is needed; set QSS_TOKEN")
    return found


def create(service: Service, request: TokenRequest) -> NewToken:
    if request.name.casefold().endswith(PERSON.casefold()):
        raise InvalidInput(f"a name that ends in {PERSON.strip()} is a person's; choose another")
    secret = f"qss_{secrets.token_urlsafe(32)}"
    token = TokenView(**dict(request), created_at=service.clock(), revoked_at=None)
    with service.store.write() as db:
        if any(one.name.casefold() == token.name.casefold() and not one.revoked_at for one in tokens.every(db)):
            raise InvalidInput(f"a token called {token.name!r} exists; revoke it, or choose another name")
        tokens.add(db, _hashed(secret), token)
        service.audit(db, "token.create", token.name, " ".join([token.role, *token.domains]))
    return NewToken(**dict(token), token=secret)


def adopt_first(service: Service, secret: str) -> bool:
    """Store the operator's secret as the first admin token. Returns False if there has ever been a token."""
    token = TokenView(name="first admin", role="admin", domains=[], created_at=service.clock(), revoked_at=None)
    with service.store.write() as db:
        if tokens.any_ever(db):
            return False
        tokens.add(db, _hashed(secret.strip()), token)
        service.audit(db, "token.create", token.name, token.role)
    return True


def revoke(service: Service, request: Named) -> TokenView:
    with service.store.write() as db:
        token = next((one for one in tokens.every(db) if one.name == request.id and not one.revoked_at), None)
        if token is None:
            raise NotFound(f"no token in use is called {request.id!r}")
        token.revoked_at = service.clock()
        tokens.revoke(db, token.name, token.revoked_at)
        service.audit(db, "token.revoke", token.name)
    return token


def list_tokens(service: Service, query: Paged) -> TokenPage:
    with service.store.read() as db:
        every = tokens.every(db)
    return TokenPage.of(every[query.window], len(every), query.offset)


def audit_log(service: Service, query: Paged) -> AuditPage:
    with service.store.read() as db:
        return AuditPage.of(*audit.page(db, query.offset, query.limit), query.offset)


def _hashed(token: str) -> str:
    """The token's SHA-256. Tokens are 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
