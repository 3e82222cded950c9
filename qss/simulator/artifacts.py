"""What dbt would say of simulated tables, so that their SQL and builds reach QSS by the usual road."""

import re
from collections.abc import Collection, Mapping
from datetime import datetime
from hashlib import sha256
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from qss.model.records import Edge

_PROJECT = "simulated"


def manifest(sql: Mapping[str, str], edges: Collection[Edge], time: datetime) -> dict[str, Any]:
    """`sql` is by table, in the order of building. One that is read before it is built goes by a source, and one
    that is read with no edge is named in the SQL without `ref`."""
    order = {name: place for place, name in enumerate(sql)}
    inputs: dict[str, dict[str, str]] = {name: {} for name in sql}
    for up, down in edges:
        inputs[down][up] = "model" if order[up] < order[down] else "source"
    sources = {name for kinds in inputs.values() for name, kind in kinds.items() if kind == "source"}
    return {
        "metadata": _metadata("manifest/v12", time) | {"project_name": _PROJECT, "adapter_type": "duckdb"},
        "nodes": {_id("model", name): _model(name, query, inputs[name]) for name, query in sql.items()},
        "sources": {_id("source", name): _node("source", name) for name in sorted(sources)},
    }


def run_results(table: str, began: datetime, ended: datetime, rows: int | None = None) -> dict[str, Any]:
    """Of `dbt run --select` for one table."""
    result = {
        "unique_id": _id("model", table),
        "status": "success",
        "timing": [{"name": "execute", "started_at": began.isoformat(), "completed_at": ended.isoformat()}],
        "adapter_response": {"rows_affected": rows},
    }
    return {"metadata": _metadata("run-results/v6", ended), "args": {"which": "run"}, "results": [result]}


def _model(name: str, sql: str, inputs: Mapping[str, str]) -> dict[str, Any]:
    def templated(found: re.Match[str]) -> str:
        calls = {"model": f"{{{{ ref('{found[2]}') }}}}", "source": f"{{{{ source('{found[1]}', '{found[2]}') }}}}"}
        return calls[inputs[found[0]]] if found[0] in inputs else found[0]

    raw_code = re.sub(r"(\w+)\.(\w+)", templated, sql).strip()
    return _node("model", name) | {
        "depends_on": {"nodes": [_id(kind, table) for table, kind in inputs.items()]},
        "config": {"materialized": "table"},
        "language": "sql",
        "raw_code": raw_code,
        "checksum": {"name": "sha256", "checksum": sha256(raw_code.encode()).hexdigest()},
        "compiled_code": sql,
    }


def _node(kind: str, name: str) -> dict[str, Any]:
    schema, _, table = name.partition(".")
    return {"resource_type": kind, "package_name": _PROJECT, "schema": schema, "name": table}


def _id(kind: str, name: str) -> str:
    return f"{kind}.{_PROJECT}.{name if kind == 'source' else name.partition('.')[2]}"


def _metadata(kind: str, time: datetime) -> dict[str, str]:
    return {
        "dbt_schema_version": f"https://schemas.getdbt.com/dbt/{kind}.json",
        "generated_at": time.isoformat(),
        "invocation_id": str(uuid5(NAMESPACE_OID, f"{kind} {time}")),
    }
