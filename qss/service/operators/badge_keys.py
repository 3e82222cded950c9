"""The key in a badge's address, which shows that dataset's badge and nothing else.

A token's key works until the token is revoked. Nobody tells us when a person leaves, so theirs works for as long as
they keep signing in. It begins with the number of a sign-in in the audit log, which keeps their name out of a README.
"""

import hmac
import re
from datetime import timedelta

from qss.model.sign_on import PERSON
from qss.service.core import Service
from qss.service.operators.people import SIGN_IN
from qss.store import audit, tokens

LONGEST_ABSENCE = timedelta(days=90)


def key_for(service: Service, name: str, dataset: str) -> str | None:
    """The key of the token or person with this name. A caller of an open server has none."""
    with service.store.read() as db:
        if hashed := tokens.hashes_in_use(db).get(name):
            return _signed(hashed, dataset)
        if service.sign_on and name.endswith(PERSON) and (sign_in := audit.latest(db, name, SIGN_IN)):
            return _persons_key(service.sign_on.session_secret, sign_in.id, dataset)
    return None


def is_valid(service: Service, key: str, dataset: str) -> bool:
    if not (match := re.fullmatch(r"(?:([0-9]{1,18})-)?[0-9a-f]{32}", key)):
        return False
    with service.store.read() as db:
        if not match[1]:
            return any(hmac.compare_digest(key, _signed(one, dataset)) for one in tokens.hashes_in_use(db).values())
        entry, sign_on = int(match[1]), service.sign_on
        if not (sign_on and hmac.compare_digest(key, _persons_key(sign_on.session_secret, entry, dataset))):
            return False
        latest = audit.latest(db, audit.actor_of(db, entry) or "", SIGN_IN)
    return latest is not None and service.clock() - latest.time < LONGEST_ABSENCE


def _persons_key(secret: str, sign_in: int, dataset: str) -> str:
    return f"{sign_in}-{_signed(f'{secret} {sign_in}', dataset)}"


def _signed(secret: str, dataset: str) -> str:
    return hmac.new(secret.encode(), f"badge {dataset}".encode(errors="replace"), "sha256").hexdigest()[:32]
