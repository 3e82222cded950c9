"""The datasets that give the page most to do, which the benchmark mesh lacks. They are sent as a team would."""

import json
from datetime import UTC, datetime, timedelta

from benchmarks import dbt
from benchmarks.mesh import documents
from benchmarks.mesh.history import WARNING_CHECK
from benchmarks.scale.server import Connect, settle
from qss.store.bulk import chunks

LONG_HISTORY, WIDE_MONITOR = "domain00.hourly", "domain00.wide"
DBT_DOMAIN, DBT_CAUSE = "warehouse", "model_400"
RESULTS, BATCHES, COLUMNS = 5_000, 600, 100


def add_extremes(connect: Connect) -> None:
    _add_long_history(connect)
    _add_wide_monitor(connect)
    _add_dbt_incident(connect)


def _hours(count: int) -> list[datetime]:
    now = datetime.now(UTC)
    return [now - timedelta(hours=ago) for ago in range(count, 0, -1)]


def _add_long_history(connect: Connect) -> None:
    """Every twentieth result has a warning."""
    times = enumerate(_hours(RESULTS))
    results = [documents.result(LONG_HISTORY, time, None if number % 20 else WARNING_CHECK) for number, time in times]
    connect()("POST /results", json.dumps(results))


def _add_wide_monitor(connect: Connect) -> None:
    def batch(time: datetime) -> documents.Document:
        narrow = documents.batch(time)
        return narrow | {"columns": [narrow["columns"][0] | {"name": f"c{number}"} for number in range(COLUMNS)]}

    for times in chunks(_hours(BATCHES), 50):
        connect()("POST /profiles", json.dumps({"dataset": WIDE_MONITOR, "batches": [*map(batch, times)]}))


def _add_dbt_incident(connect: Connect) -> None:
    """A test failed after everything was built, and has passed since. Nothing has been rebuilt."""
    manifest, test = dbt.project(), f"test.mesh.not_null_{DBT_CAUSE}_column_0"
    repair = {"nodes": [f"model.mesh.{DBT_CAUSE}", test]}
    nights = dbt.night(manifest, 3, set()), dbt.night(manifest, 2, {test}), dbt.night(repair, 1, set())
    for document in (manifest, *nights):
        connect()("POST /ingest", json.dumps(document))
        settle(connect)
