"""What dbt would say of simulated tables, so that their SQL and build times reach QSS by the usual road."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from qss.model.records import Edge


def manifest(sql: Mapping[str, str], edges: Collection[Edge], time: datetime) -> dict[str, Any]:
    """`sql` is by table, in the order of building. One that is read before it is built goes by a source."""
    order = list(sql)

    def node(kind: str, name: str) -> dict[str, Any]:
        schema, _, table = name.partition(".")
        return {"resource_type": kind, "package_name": "simulated", "schema": schema, "name": table}

    def parents(name: str) -> list[str]:
        return [
            f"{'model' if order.index(up) < order.index(name) else 'source'}.{up}" for up, down in edges if down == name
        ]

    models = {
        f"model.{name}": node("model", name)
        | {"depends_on": {"nodes": parents(name)}, "compiled_code": query, "config": {"materialized": "table"}}
        for name, query in sql.items()
    }
    sources = {f"source.{up}": node("source", up) for up, down in edges if order.index(up) > order.index(down)}
    return {
        "metadata": _metadata("manifest/v12", time) | {"adapter_type": "duckdb"},
        "nodes": models,
        "sources": sources,
    }


def run_results(built_at: Mapping[str, datetime]) -> dict[str, Any]:
    rows = [
        {"unique_id": f"model.{name}", "status": "success", "timing": [{"name": "execute", "completed_at": str(time)}]}
        for name, time in built_at.items()
    ]
    return {"metadata": _metadata("run-results/v6", max(built_at.values())), "args": {"which": "run"}, "results": rows}


def _metadata(kind: str, time: datetime) -> dict[str, str]:
    return {"dbt_schema_version": f"dbt/{kind}.json", "generated_at": str(time)}
