"""Manifests as `dbt parse` writes them, and their comparison. tests/integration/test_dbt_diff.py has real ones."""

import re

from qss.documents.dbt_diff import ManifestDiff
from qss.sources.dbt.diff.comparison import compare
from qss.sources.dbt.diff.sides import Side
from tests.artifacts import manifest, node

_INPUT = re.compile(r"<(\w+)>")


def model(name, sql, compiled=False, schema="main", macros=(), fields=None, **config):
    """`<orders>` in the SQL reads that model, and `<raw>` the source."""
    ids = ["source.p.raw" if one == "raw" else f"model.p.{one}" for one in _INPUT.findall(sql)]
    code = _INPUT.sub(r"{{ ref('\1') }}", sql).replace("ref('raw')", "source('s', 'raw')")
    said = {"raw_code": code, "checksum": {"checksum": code}, "schema": schema, "alias": config.get("alias", name)}
    said |= {"relation_name": f'"db"."{schema}"."{name}"', "config": {"materialized": "table", **config}}
    if compiled:
        said["compiled_code"] = _INPUT.sub(rf'"db"."{schema}"."\1"', sql if compiled is True else compiled)
    calls = [f"macro.p.{one}" for one in macros]
    return node(f"model.p.{name}", **said | {"depends_on": {"nodes": ids, "macros": calls}} | (fields or {}))


def exposure(name, on, **fields):
    return node(f"exposure.p.{name}", f"model.p.{on}", **fields)


def project(*nodes, macros=None, adapter="duckdb", **source):
    """`macros` has the text of each by name. It calls those whose names are in it."""
    macros = macros or {}
    defined = {
        f"macro.p.{name}": {
            "name": name,
            "macro_sql": text,
            "depends_on": {
                "macros": [f"macro.p.{one}" for one in macros if one != name and one.split("__")[-1] in text]
            },
        }
        for name, text in macros.items()
    }
    raw = node("source.p.raw", source_name="s", relation_name='"db"."main"."raw"', **source)
    document = manifest(raw, *nodes, macros=defined)
    document["metadata"]["adapter_type"] = adapter
    return document


def compared(old, new):
    """Each is a manifest, or a list of nodes."""
    return compare(*(Side(one if isinstance(one, dict) else project(*one), "file") for one in (old, new)))


def diff(old, new):
    return ManifestDiff.of(compared(old, new), saw_other_teams=False)


def readers(answer, effect="removed"):
    """Each reader's columns, with a question mark where it is only assumed to read them."""
    found = (one for one in answer.readers if one.effect == effect)
    return {one.name: " ".join(one.columns) + "?" * bool(one.assumed) for one in found}


def changes(answer, field):
    return {one.name: getattr(one, field) for one in answer.tables if getattr(one, field)}
