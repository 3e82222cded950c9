"""Each domain's column coverage, for views that are asked often."""

import logging
import threading
import time
from collections.abc import Mapping

from qss.scoring.mesh import Mesh
from qss.service.core import Service

log = logging.getLogger(__name__)

LARGE = 5_000
"""From this many datasets nobody waits for the figures. A server gives those that it has, and renews them meanwhile."""
SECONDS_BETWEEN = 30
REST = 2
"""A survey keeps requests waiting, so in the background it rests this many times as long as it works."""


def column_coverage(service: Service, mesh: Mesh) -> Mapping[str, float]:
    """For a large mesh it may be out of date, or empty."""
    kept = service.shared.coverage
    if len(mesh.catalog) < LARGE:
        _renew(service)
    elif kept.in_background and time.monotonic() >= kept.refresh_at and kept.refreshing.acquire(blocking=False):
        threading.Thread(target=_refresh, args=[service], name="column coverage", daemon=True).start()
    return kept.column_coverage


def _refresh(service: Service) -> None:
    kept = service.shared.coverage
    try:
        _renew(service, REST)
    except Exception:
        log.exception("column coverage was not renewed; the next request for it will try again")
    finally:
        kept.refresh_at = time.monotonic() + SECONDS_BETWEEN
        kept.refreshing.release()


def _renew(service: Service, rest: float = 0) -> None:
    from qss.service.advice.survey import surveying  # it loads SciPy, which the other views do not need

    with surveying(service, rest) as (_, _, survey):
        service.shared.coverage.column_coverage = survey.inventory.column_coverage
