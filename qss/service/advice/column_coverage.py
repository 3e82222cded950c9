"""Each domain's column coverage, for views that are asked often. That of a large mesh is kept in the store."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from qss.model.errors import Unavailable
from qss.reporting.trends import column_shares
from qss.scoring.mesh import Mesh
from qss.service.core import Service
from qss.service.mesh.snapshots import Snapshot
from qss.store.outcomes import column_coverage as stored_coverage
from qss.store.reporting import coverage_history

log = logging.getLogger(__name__)

LARGE = 5_000
"""From this many datasets, reading every check takes too long to do for each request."""
RENEWED_AFTER = {"survey": timedelta(seconds=30), "server": timedelta(hours=1), "command": timedelta(days=1)}
"""By who asks: a process with a survey need read only what has changed, and a command makes its user wait."""
CLAIMED_FOR = timedelta(minutes=15)
"""How long other servers leave the renewal to the one that began it."""
REST = 2
"""A survey keeps requests waiting, so in the background it rests this many times as long as it works."""
_PATIENCE, _AT_ONCE = 2, 0.05
"""The seconds that a reader waits to store what it has worked out: of a large mesh, and of a small one."""


class Figures(NamedTuple):
    shares: Mapping[str, float]
    """By domain."""
    as_of: datetime | None = None
    """When they were worked out, unless that was just now."""


def column_coverage(service: Service, mesh: Mesh) -> Figures:
    if len(mesh.catalog) < LARGE:
        return Figures(_renewed(service))
    kept, now = service.shared.coverage, service.clock()
    with service.store.read() as db:
        stored = stored_coverage.read(db)
    asker = "survey" if kept.survey else "server" if kept.in_background else "command"
    if stored.as_of is None or now - stored.as_of >= RENEWED_AFTER[asker]:
        if not kept.in_background:
            return Figures(_renewed(service))
        if (stored.claimed_until or now) <= now and kept.refreshing.acquire(blocking=False):
            threading.Thread(target=_renew_once, args=[service], name="column coverage", daemon=True).start()
    return Figures(stored.shares or {}, stored.as_of)


def at_hand(service: Service, mesh: Mesh) -> Figures:
    """As `column_coverage`, but nobody waits for the survey of a large mesh, however old its figures are."""
    if len(mesh.catalog) < LARGE or service.shared.coverage.in_background:
        return column_coverage(service, mesh)
    with service.store.read() as db:
        stored = stored_coverage.read(db)
    return Figures(stored.shares or {}, stored.as_of)


def renew_if_old(service: Service) -> None:
    """Renew a large mesh's figures if they are a day old, for work that nobody waits for."""
    with service.reading() as (db, snapshot):
        as_of = stored_coverage.read(db).as_of
    if len(snapshot.mesh.catalog) >= LARGE and (not as_of or snapshot.now - as_of >= RENEWED_AFTER["command"]):
        _renewed(service, REST if service.shared.coverage.in_background else 0)


def keep(service: Service, snapshot: Snapshot, shares: Mapping[str, float]) -> None:
    """Store a large mesh's figures for all processes, and any mesh's in the history if they have changed.

    A store that is busy, or read-only, keeps its earlier ones.
    """
    is_large, figures = len(snapshot.mesh.catalog) >= LARGE, column_shares(snapshot.mesh, shares, snapshot.now)
    with service.store.read(consistent=False) as db:
        is_news = coverage_history.is_news(db, "columns", figures)
    if is_large or is_news:
        with suppress(Unavailable), service.store.write(_PATIENCE if is_large else _AT_ONCE, locking=False) as db:
            if is_large:
                stored_coverage.save(db, shares, snapshot.now)
            if is_news:
                coverage_history.save(db, "columns", figures)


def _renew_once(service: Service) -> None:
    """Renew the figures, unless another server has begun to."""
    try:
        with service.store.write(locking=False) as db:
            is_ours = stored_coverage.claim(db, service.clock(), service.clock() + CLAIMED_FOR)
        if is_ours:
            _renewed(service, REST)
    except Exception:
        log.exception("column coverage was not renewed; a later request for it will try again")
    finally:
        service.shared.coverage.refreshing.release()


def _renewed(service: Service, rest: float = 0) -> Mapping[str, float]:
    from qss.service.advice.survey import surveying  # it loads SciPy, which the other views do not need

    with surveying(service, rest) as (_, snapshot, survey):
        inventory = survey.inventory
    keep(service, snapshot, inventory.column_coverage)
    return inventory.column_coverage
