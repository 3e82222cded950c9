"""People who come by single sign-on."""

from dataclasses import replace

from qss.model.errors import Forbidden
from qss.service.core import Service
from qss.store import tokens

SIGN_IN = "person.sign_in"


def admit(service: Service, subject: str, name: str, groups: list[str]) -> list[str]:
    """Record that someone whom the provider vouches for has signed in. Returns their groups that give a role."""
    sign_on = service.sign_on
    if sign_on is None or (caller := sign_on.caller(name, groups)) is None:
        cause = "none of your groups has a role here" if groups else "the provider lists no group for you"
        raise Forbidden(f"you are {name}, but {cause}; ask an admin about QSS_OIDC_GROUPS")
    with service.store.write() as db:
        if any(one.name.casefold() == caller.name.casefold() and not one.revoked_at for one in tokens.every(db)):
            raise Forbidden(f"a token is called {caller.name!r}, so you could not be told from it; have it revoked")
        replace(service, caller=caller).audit(db, SIGN_IN, subject, " ".join([caller.role, *caller.domains]))
    return sorted(sign_on.groups.keys() & groups)
