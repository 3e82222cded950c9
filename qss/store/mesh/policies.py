"""The policy, and every version before it."""

import json
from datetime import datetime
from functools import lru_cache

from sqlalchemy import Connection, Text, cast, func, insert, select

from qss.documents.reports import PolicyVersion
from qss.policy.rules import Policy
from qss.store.prepared import Prepared
from qss.store.tables import policies, state

_NEWEST = select(cast(policies.c.policy, Text)).order_by(policies.c.version.desc()).limit(1)
_CURRENT = Prepared(select(_NEWEST.scalar_subquery(), state.c.auto_block))


def current(db: Connection) -> Policy:
    """The current policy. The same object is returned for as long as it is unchanged."""
    text, auto_block = _CURRENT.rows(db)[0]
    return _parsed(text or "{}", auto_block)


def version(db: Connection) -> int:
    return db.scalar(select(func.max(policies.c.version))) or 0


def in_this_store(db: Connection, policy: Policy) -> Policy:
    """The policy with this store's default for `auto_block`, which is off if 0.1.0 made the store."""
    return policy.with_auto_block_default(bool(db.scalar(select(state.c.auto_block))))


@lru_cache(maxsize=1)
def _parsed(text: str, auto_block: bool) -> Policy:
    return Policy.model_validate(json.loads(text)).with_auto_block_default(auto_block)


def add(db: Connection, policy: Policy, changes: list[str], now: datetime) -> None:
    # Only the keys that were set: the rest of a domain's follow `defaults`, then and later.
    stored = policy.model_dump(mode="json", exclude_unset=True)
    db.execute(insert(policies).values(applied_at=now, changes=changes, policy=stored))


def versions(db: Connection, offset: int, limit: int) -> tuple[list[PolicyVersion], int]:
    rows = db.execute(select(policies).order_by(policies.c.version.desc()).offset(offset).limit(limit))
    page = [PolicyVersion(**row._asdict()) for row in rows]
    return page, db.scalar(select(func.count()).select_from(policies)) or 0
