"""Made-up dbt and OpenLineage documents, with the keys and sizes of real ones."""

import random
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import Any

MODELS = 4_400
_COLUMNS = [f"column_{number}" for number in range(12)]
_UNSET = (
    "alias database group incremental_strategy full_refresh unique_key store_failures store_failures_as limit where"
)
_FACET = {"_producer": "https://example.com/producers/spark/1.0", "_schemaURL": "https://example.com/spec/Facet.json"}


def large_manifest(models: int = MODELS) -> dict[str, Any]:
    """Each model has up to three parents, and three tests."""
    chance, nodes = random.Random(1), {}
    for number in range(models):
        model, parents = f"model_{number}", chance.sample(range(number), min(number, 3))
        nodes[f"model.mesh.{model}"] = _node("model", model, [f"model_{n}" for n in parents], sql_lines=30) | {
            "columns": {name: _column(name) for name in _COLUMNS[:4]}
        }
        for column in _COLUMNS[:3]:
            name, arguments = (
                f"not_null_{model}_{column}",
                {"column_name": column, "model": f"{{{{ ref('{model}') }}}}"},
            )
            nodes[f"test.mesh.{name}"] = _node("test", name, [model], sql_lines=2) | {
                "column_name": column,
                "attached_node": f"model.mesh.{model}",
                "test_metadata": {"name": "not_null", "kwargs": arguments, "namespace": None},
            }
    metadata = {"dbt_schema_version": "dbt/manifest/v12.json", "generated_at": "2026-01-05T06:00:00Z"}
    parent_map = {unique_id: node["depends_on"]["nodes"] for unique_id, node in nodes.items()}
    return {
        "metadata": metadata | {"project_name": "mesh", "adapter_type": "duckdb"},
        "nodes": nodes,
        "parent_map": parent_map,
    }


def nightly_events(jobs: int, night: int) -> Iterator[dict[str, Any]]:
    """A start and an end for each job, which reads three tables. Every tenth asserts something of its output."""
    chance, began = random.Random(1), datetime.now(UTC) - timedelta(days=2 - night)
    for number in range(jobs):
        inputs = [_dataset(n) for n in chance.sample(range(number + 3), 3)]
        run = {"runId": str(uuid.uuid4()), "facets": {"nominalTime": _FACET | {"nominalStartTime": began.isoformat()}}}
        job = {"namespace": "spark", "name": f"job_{number}", "facets": {"sql": _FACET | {"query": _sql(10)}}}
        for step, kind in enumerate(("START", "COMPLETE")):
            output = _dataset(number + 3)
            if step and number % 10 == 0:
                assertions = [{"assertion": "not_null", "column": name, "success": True} for name in _COLUMNS[:3]]
                output["facets"]["dataQualityAssertions"] = _FACET | {"assertions": assertions}
            time = (began + timedelta(seconds=2 * number + step)).isoformat()
            yield {"eventType": kind, "eventTime": time, "run": run, "job": job, "inputs": inputs, "outputs": [output]}


def wide_manifest(width: int) -> dict[str, Any]:
    """A chain of models that rename, select and sort by every column, with a test on each of the first one's."""
    names = [f"c{number}" for number in range(width)]
    every = ", ".join(names)
    queries = [
        f"select {', '.join(f'x{name} as {name}' for name in names)} from warehouse.staging.raw",
        "select * from warehouse.staging.model_0",
        f"select {every} from warehouse.staging.model_1 order by {', '.join(map(str, range(1, width + 1)))}",
        f"select * exclude ({', '.join(names[1:])}) from warehouse.staging.model_2",
    ]
    nodes = {
        f"model.mesh.model_{n}": _node("model", f"model_{n}", [f"model_{n - 1}"][:n], 0) | {"compiled_code": sql}
        for n, sql in enumerate(queries)
    }
    for name in names:
        tested = {"column_name": name, "attached_node": "model.mesh.model_0", "test_metadata": {"name": "not_null"}}
        nodes[f"test.mesh.{name}"] = _node("test", name, ["model_0"], 0) | tested
    return large_manifest(0) | {"nodes": nodes}


def wide_events(width: int) -> Iterator[dict[str, Any]]:
    """Two nights of three jobs in a chain, which copy every column. The first one's assertions fail on each."""
    names = [f"c{number}" for number in range(width)]
    schema = {"schema": _FACET | {"fields": [{"name": name, "type": "string"} for name in names]}}
    for night, number in product(range(2), range(3)):
        read, written = ({"namespace": "hive://metastore", "name": f"lake.t{n}"} for n in (number, number + 1))
        fields = {name: {"inputFields": [read | {"field": name}]} for name in names}
        facets = schema | {"columnLineage": _FACET | {"fields": fields, "dataset": [read | {"field": "c0"}]}}
        if number == 0:
            assertions = [
                {"assertion": "not_null", "column": name, "success": bool(night), "severity": "error"} for name in names
            ]
            facets["dataQualityAssertions"] = _FACET | {"assertions": assertions}
        yield {
            "eventType": "COMPLETE",
            "eventTime": (datetime.now(UTC) - timedelta(hours=24 - 12 * night - number)).isoformat(),
            "run": {"runId": str(uuid.uuid4())},
            "job": {"namespace": "spark", "name": f"job_{number}"},
            "inputs": [read | {"facets": schema}],
            "outputs": [written | {"facets": facets}],
        }


def _node(kind: str, name: str, parents: list[str], sql_lines: int) -> dict[str, Any]:
    path, docs, contract = f"models/staging/{name}.sql", {"show": True, "node_color": None}, {"enforced": False}
    config = dict.fromkeys(_UNSET.split()) | {
        "enabled": True,
        "tags": [],
        "meta": {},
        "docs": docs,
        "severity": "ERROR",
    }
    config |= {"materialized": kind.replace("model", "table"), "contract": contract, "grants": {}, "quoting": {}}
    return {
        "database": "warehouse",
        "schema": "staging",
        "name": name,
        "alias": name,
        "package_name": "mesh",
        "resource_type": kind,
        "unique_id": f"{kind}.mesh.{name}",
        "fqn": ["mesh", "staging", name],
        **dict.fromkeys(("path", "original_file_path", "patch_path", "build_path", "compiled_path"), path),
        "checksum": {"name": "sha256", "checksum": "0" * 64},
        "created_at": 1767592800.5,
        "language": "sql",
        "config": config,
        "unrendered_config": {},
        "tags": [],
        "meta": {},
        "group": None,
        "description": "",
        "docs": docs,
        "contract": contract,
        "columns": {},
        "sources": [],
        "metrics": [],
        "extra_ctes": [],
        "raw_code": _sql(sql_lines),
        "compiled_code": _sql(sql_lines),
        "relation_name": f'"staging"."{name}"',
        "refs": [{"name": parent, "package": None, "version": None} for parent in parents],
        "depends_on": {"macros": [], "nodes": [f"model.mesh.{parent}" for parent in parents]},
    }


def _column(name: str) -> dict[str, Any]:
    return {
        "name": name,
        "description": f"What {name} holds.",
        "meta": {},
        "constraints": [],
        "quote": None,
        "tags": [],
    }


def _dataset(number: int) -> dict[str, Any]:
    link = {"namespace": "hive://metastore:9083", "name": f"lake.table_{number}", "type": "TABLE"}
    schema = {"fields": [{"name": name, "type": "string"} for name in _COLUMNS]}
    facets = {"schema": _FACET | schema, "symlinks": _FACET | {"identifiers": [link]}}
    return {"namespace": "s3://bucket", "name": f"lake/table_{number}", "facets": facets}


def _sql(lines: int) -> str:
    columns = (f'    coalesce("amount", {line}) as amount_{line},\n' for line in range(lines))
    return f"select\n{''.join(columns)}    id\nfrom payments where amount > 0"
