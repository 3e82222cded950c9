"""Runs a table's checks, and writes the outcome in one of the three forms that a Spark team would send."""

import json
import uuid
from datetime import UTC, datetime
from pathlib import Path

from pyspark.sql import DataFrame

from tests.truth.recording import Action
from tests.truth.story import Table

_CHECKS = {"amount": ("not_negative", "amount < 0"), "id": ("not_null", "id is null")}
_PRODUCER = "https://example.com/checks"
_SPECIFICATION = "https://openlineage.io/spec"


def check(table: Table, rows: DataFrame, path: Path, form: str, file: Path) -> list[Action]:
    passed, report = {"plain": _plain, "gx": _gx, "assertions": _assertions}[form](table, rows, path)
    file.write_text(json.dumps(report))
    failure = "warned" if table.test == "warning" else "failed"
    return [
        Action(table.name, "passed" if passed[column] else failure, f"{name}_{table.name}", column)
        for column, (name, _) in _CHECKS.items()
    ]


def dataset_id(path: Path) -> str:
    return f"file/{path}"


def _count(rows: DataFrame) -> tuple[int, dict[str, int]]:
    total, *failed = rows.selectExpr("count(*)", *(f"count_if({bad})" for _, bad in _CHECKS.values())).first()
    return total, dict(zip(_CHECKS, failed, strict=True))


def _is_warning(table: Table, column: str) -> bool:
    return table.test == "warning" and column == "amount"


def _plain(table: Table, rows: DataFrame, path: Path):
    total, failed = _count(rows)
    checks = [
        {
            "name": name,
            "columns": [column],
            "status": "failed" if failed[column] else "passed",
            "rows_checked": total,
            "rows_failed": failed[column],
            **({"severity": "warning"} if _is_warning(table, column) else {"gating": True}),
        }
        for column, (name, _) in _CHECKS.items()
    ]
    report = {"dataset": dataset_id(path), "time": datetime.now(UTC).isoformat(), "checks": checks}
    return {column: not count for column, count in failed.items()}, report


def _assertions(table: Table, rows: DataFrame, path: Path):
    passed = {column: not count for column, count in _count(rows)[1].items()}
    facet = {
        "_producer": _PRODUCER,
        "_schemaURL": f"{_SPECIFICATION}/facets/1-1-0/DataQualityAssertionsDatasetFacet.json",
        "assertions": [
            {
                "assertion": name,
                "column": column,
                "success": passed[column],
                "severity": "warn" if _is_warning(table, column) else "error",
            }
            for column, (name, _) in _CHECKS.items()
        ],
    }
    return passed, {
        "eventType": "COMPLETE",
        "eventTime": datetime.now(UTC).isoformat(),
        "producer": _PRODUCER,
        "schemaURL": f"{_SPECIFICATION}/2-0-2/OpenLineage.json#/$defs/RunEvent",
        "run": {"runId": str(uuid.uuid4())},
        "job": {"namespace": "shop", "name": f"check_{table.name}"},
        "inputs": [{"namespace": "file", "name": str(path), "inputFacets": {"dataQualityAssertions": facet}}],
    }


def _gx(table: Table, rows: DataFrame, path: Path):
    import great_expectations as gx

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("lake").add_dataframe_asset(dataset_id(path))
    severity = "warning" if table.test == "warning" else "critical"
    expectations = [
        gx.expectations.ExpectColumnValuesToBeBetween(column="amount", min_value=0, severity=severity),
        gx.expectations.ExpectColumnValuesToNotBeNull(column="id"),
    ]
    suite = context.suites.add(gx.ExpectationSuite(name=table.name, expectations=expectations))
    definition = gx.ValidationDefinition(
        name="all", data=asset.add_batch_definition_whole_dataframe("all"), suite=suite
    )
    result = context.validation_definitions.add(definition).run(batch_parameters={"dataframe": rows.toPandas()})
    return {one.expectation_config.kwargs["column"]: one.success for one in result.results}, result.to_json_dict()
