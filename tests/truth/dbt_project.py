"""A story's tables as the files of a dbt project on DuckDB."""

import json
import shutil
from pathlib import Path

from tests.truth.story import Story, Table

_SETTINGS = {
    "dbt_project.yml": {"name": "shop", "profile": "shop", "flags": {"send_anonymous_usage_stats": False}},
    "profiles.yml": {
        "shop": {"target": "prod", "outputs": {"prod": {"type": "duckdb", "path": "warehouse.duckdb", "threads": 1}}}
    },
}
_NOT_NEGATIVE = """{% test not_negative(model, column_name) %}
select * from {{ model }} where {{ column_name }} < 0
{% endtest %}"""
_CONFIGS = {
    "append": "materialized='incremental'",
    "merge": "materialized='incremental', unique_key='id'",
    "snapshot": "unique_key=['id', 'trail'], strategy='check', check_cols=['amount']",
}
_ONLY_NEW = "{% if is_incremental() %} where id > (select coalesce(max(id), 0) from {{ this }}) {% endif %}"


def write_settings(folder: Path) -> None:
    for name, content in _SETTINGS.items():
        _write(folder / name, json.dumps(content))
    _write(folder / "macros/not_negative.sql", _NOT_NEGATIVE)


def write_models(story: Story, folder: Path) -> None:
    for name in ("models", "snapshots", "tests"):
        shutil.rmtree(folder / name, ignore_errors=True)
    schema = {"sources": [{"name": "raw", "tables": []}], "models": [], "snapshots": []}
    for table in story.tables:
        if table.kind == "source":
            schema["sources"][0]["tables"].append(_properties(table))
        else:
            schema["snapshots" if table.kind == "snapshot" else "models"].append(_properties(table))
            write_model(story, table, folder)
        if table.test == "singular":
            query = f"select * from {_reference(table)} where amount < 0"
            _write(folder / f"tests/no_refunds_in_{table.name}.sql", query)
    _write(folder / "models/schema.yml", json.dumps(schema))


def write_model(story: Story, table: Table, folder: Path, typo: bool = False) -> None:
    query = table.query(lambda name: _reference(story[name]))
    if typo:
        query = query.replace("a.trail ||", "a.trial ||")
    if table.kind == "append":
        query = f"select id, region, amount, trail from ({query}) every_row {_ONLY_NEW}"
    config = _CONFIGS.get(table.kind, f"materialized='{table.kind}'")
    text = f"{{{{ config({config}) }}}}\n{query}"
    if table.kind == "snapshot":
        _write(folder / f"snapshots/{table.name}.sql", f"{{% snapshot {table.name} %}}\n{text}\n{{% endsnapshot %}}")
    else:
        _write(folder / f"models/{table.name}.sql", text)


def relation(table: Table) -> str:
    return f"warehouse.{'raw' if table.kind == 'source' else 'main'}.{table.name}"


def _reference(table: Table) -> str:
    call = f"source('raw', '{table.name}')" if table.kind == "source" else f"ref('{table.name}')"
    return f"{{{{ {call} }}}}"


def _properties(table: Table) -> dict:
    """A tested table also has a test that no bad row fails, whose passes must clear nothing."""
    columns = [{"name": "id", "data_tests": ["not_null"]}] if table.test else []
    if table.test in ("column", "warning"):
        severity = "warn" if table.test == "warning" else "error"
        columns.append({"name": "amount", "data_tests": [{"not_negative": {"config": {"severity": severity}}}]})
    return {"name": table.name, "columns": columns}


def _write(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text + "\n")
