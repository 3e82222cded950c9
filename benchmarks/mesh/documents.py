"""What the mesh's pipelines and stewards send: OpenLineage events, plain results, profiles and the policy."""

from datetime import datetime, timedelta
from typing import Any

from benchmarks.mesh.history import (
    COLUMNS,
    DOMAINS,
    GATING_CHECKS,
    NAMESPACE,
    PROFILED_NIGHTS,
    WARNING_CHECK,
    Table,
    column_sources,
)

Document = dict[str, Any]

JOB_NAMESPACE = "nightly"
SUITE = "nightly"
RECEIVER = "BENCHMARK_RECEIVER"
"""The variable that holds the alerts' address, so that a stored policy names no port."""

_PRODUCER = "https://example.com/benchmark"
_FACET = {"_producer": _PRODUCER, "_schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/BaseFacet"}
_SCHEMA = _FACET | {"fields": [{"name": column, "type": "string"} for column in COLUMNS]}


def policy(column_aware: bool = True) -> Document:
    domains = {
        name: {
            "datasets": [f"{name}.*", f"{NAMESPACE}/{name}.*"],
            "owners": [f"{name}@example.com"],
            "notify": [{"webhook": f"${{{RECEIVER}}}/{name}"}],
        }
        for name in DOMAINS
    }
    return {"defaults": {"column_aware": column_aware}, "domains": domains}


def event(table: Table, run_id: str, time: datetime) -> Document:
    """The end of a run that overwrote the table."""
    facets = {"lifecycleStateChange": _FACET | {"lifecycleStateChange": "OVERWRITE"}}
    if table.map_variant is not None:
        facets["columnLineage"] = _column_lineage(table.inputs, table.map_variant)
    return {
        "eventType": "COMPLETE",
        "eventTime": time.isoformat(),
        "producer": _PRODUCER,
        "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
        "run": {"runId": run_id},
        "job": {"namespace": JOB_NAMESPACE, "name": table.name},
        "inputs": [_dataset(name) for name in table.inputs],
        "outputs": [_dataset(table.name, **facets)],
    }


def result(name: str, time: datetime, failing_check: int | None = None) -> Document:
    checks = [
        {
            "name": f"expect_column_values_to_not_be_null({column})",
            "type": "expect_column_values_to_not_be_null",
            "columns": [column],
            "status": "failed" if number == failing_check else "passed",
            "gating": number < GATING_CHECKS,
            # A tool reports the severity that a failure reached.
            "severity": "warning" if number == failing_check == WARNING_CHECK else "critical",
            "rows_checked": 250_000,
            "rows_failed": 120 if number == failing_check else 0,
        }
        for number, column in enumerate(COLUMNS[: WARNING_CHECK + 1])
    ]
    return {"dataset": name, "suite": SUITE, "time": time.isoformat(), "checks": checks}


def batch(time: datetime, anomaly: str | None = None) -> Document:
    """A profile of the whole table."""
    wobble = time.toordinal() * 7_919 % 100 / 10_000
    usual = {"null_share": wobble / 10, "distinct_share": 0.5 + wobble, "length": 12 + wobble}
    columns = [
        {"name": name, "type": "text", "metrics": usual | ({"null_share": 0.5} if name == anomaly else {})}
        for name in COLUMNS
    ]
    rows = round(250_000 * (1 + wobble) * (0.3 if anomaly == "rows" else 1))
    return {"time": time.isoformat(), "rows": rows, "duplicate_share": 0, "columns": columns}


def batches(last: datetime, anomaly: str | None) -> list[Document]:
    earlier = (batch(last - timedelta(days=ago)) for ago in range(PROFILED_NIGHTS - 1, 0, -1))
    return [*earlier, batch(last, anomaly)]


def _dataset(name: str, **facets: Document) -> Document:
    return {"namespace": NAMESPACE, "name": name, "facets": {"schema": _SCHEMA, **facets}}


def _column_lineage(inputs: list[str], variant: int) -> Document:
    def read(name: str, column: str, kind: str, subtype: str) -> Document:
        ways = [{"type": kind, "subtype": subtype}]
        return {"namespace": NAMESPACE, "name": name, "field": column, "transformations": ways}

    fields = {
        target: {"inputFields": [read(inputs[place], column, "DIRECT", "IDENTITY")]}
        for target, (place, column) in zip(COLUMNS, column_sources(len(inputs), variant), strict=True)
    }
    return _FACET | {"fields": fields, "dataset": [read(name, COLUMNS[0], "INDIRECT", "JOIN") for name in inputs]}
