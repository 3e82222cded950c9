"""Each domain's column coverage, for views that are asked often."""

import logging
import threading
import time
from collections.abc import Mapping

from qss.scoring.mesh import Mesh
from qss.service.core import Service

log = logging.getLogger(__name__)

LARGE = 2_000
"""From this many datasets, a server answers with the figures that it has, and renews them in the background."""
SECONDS_BETWEEN = 30
REST = 2
"""A survey keeps requests waiting, so in the background it rests this many times as long as it works."""


def column_coverage(service: Service, mesh: Mesh) -> Mapping[str, float]:
    kept = service.shared.coverage
    if not kept.in_background or len(mesh.catalog) < LARGE:
        _renew(service)
    elif time.monotonic() >= kept.refresh_at and kept.refreshing.acquire(blocking=False):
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
