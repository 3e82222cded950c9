"""The policy, and every version before it."""

import json
from datetime import datetime
from functools import lru_cache

from sqlalchemy import Connection, Text, cast, func, insert, select

from qss.model.policy import Policy
from qss.model.reports import PolicyVersion
from qss.store.tables import policies

_NEWEST = select(cast(policies.c.policy, Text)).order_by(policies.c.version.desc()).limit(1)


def current(db: Connection) -> Policy:
    """The same object for as long as it is unchanged."""
    return _parsed(db.scalar(_NEWEST) or "{}")


@lru_cache(maxsize=1)
def _parsed(text: str) -> Policy:
    return Policy.model_validate(json.loads(text))


def add(db: Connection, policy: Policy, changes: list[str], now: datetime) -> None:
    # Only the keys that were set: the rest of a domain's follow `defaults`, then and later.
    stored = policy.model_dump(mode="json", exclude_unset=True)
    db.execute(insert(policies).values(applied_at=now, changes=changes, policy=stored))


def versions(db: Connection, offset: int, limit: int) -> tuple[list[PolicyVersion], int]:
    rows = db.execute(select(policies).order_by(policies.c.version.desc()).offset(offset).limit(limit))
    page = [PolicyVersion(**row._asdict()) for row in rows]
    return page, db.scalar(select(func.count()).select_from(policies)) or 0
