"""Sends profiles to the service, in as many requests as its limits ask for."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Literal

from ge_actions.client import ServiceClient
from ge_actions.errors import QualityWarning, Unreachable
from ge_actions.urls import without_credentials

MAX_BATCHES = 10_000
MAX_VALUES = 30_000
"""Columns and their metrics, over all batches of a request."""
MAX_REQUEST_BYTES = 4 * 2**20
"""Well under the service's limit, so that each request is answered in seconds."""
MAX_ANOMALIES = 100

Json = dict[str, Any]


def profile(
    source: Any,
    dataset: str,
    *,
    client: ServiceClient | None = None,
    on_error: Literal["warn", "raise"] = "warn",
    **options: Any,
) -> Json | None:
    """Measure a table where it lies, send the numbers to the service, and return its report.

    The source is a path, a database's URL, a DataFrame, a SQLAlchemy engine or connection, or a connection of DuckDB
    or SQLite. The options are those of `qss profile`: `table`, `by`, `since`, `with_today`, `day_first`, `time`,
    `header`, `decimal_mark` and `encoding`.

    A source that cannot be measured raises `CannotProfile`. A service that cannot be reached gives a `QualityWarning`
    and None, since a monitor should not stop a pipeline; with `on_error="raise"` it raises `Unreachable`.
    """
    from ge_actions.profiling.measuring import measure

    if on_error not in ("warn", "raise"):
        raise ValueError("on_error is 'warn' or 'raise'")
    service = client or ServiceClient(timeout=120)

    def post(body: Json) -> Json:
        report = service.request("POST", "/profiles", json=body)
        if "state" not in report:
            raise Unreachable(f"{without_credentials(service.url)} did not confirm the profile: is it the service?")
        return report

    measured = measure(source, dataset, **options)
    try:
        return send(measured.body, measured.notices, post)
    except Unreachable as error:
        if on_error == "raise":
            raise
        warnings.warn(f"The profile of {dataset} was not stored: {error}", QualityWarning, stacklevel=2)
        return None


def send(body: Json, notices: list[str], post: Callable[[Json], Json]) -> Json:
    """Posts the batches oldest first, and returns one report for them all."""
    reports = [post({**body, "batches": batches}) for batches in _split(body["batches"])]
    *earlier, last = reports
    # What was open when its request was answered has newer batches after it now.
    passed = [
        {**anomaly, "state": "past"} if anomaly["state"] == "open" else anomaly
        for report in reversed(earlier)
        for anomaly in report["anomalies"]
    ]
    return {
        **last,
        "batches": sum(report["batches"] for report in reports),
        "unchanged": sum(report["unchanged"] for report in reports),
        "anomalies": [*last["anomalies"], *passed][:MAX_ANOMALIES],
        "notices": [*notices, *last.get("notices", ())],
    }


def _split(batches: list[Json]) -> Iterator[list[Json]]:
    request: list[Json] = []
    total_size = total_values = 0
    for batch in batches:
        size = len(json.dumps(batch))
        values = sum(1 + len(column.get("metrics", ())) for column in batch.get("columns", ()))
        is_full = total_size + size > MAX_REQUEST_BYTES or total_values + values > MAX_VALUES
        if request and (is_full or len(request) == MAX_BATCHES):
            yield request
            request, total_size, total_values = [], 0, 0
        request.append(batch)
        total_size += size
        total_values += values
    yield request
