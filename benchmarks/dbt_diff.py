"""`qss dbt diff` on a project of 5,000 models: python -m benchmarks.dbt_diff"""

import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.command import timed
from benchmarks.source_documents import large_manifest
from benchmarks.timing import machine, seconds

_REPEATS = 3
_CALL = "{{ dollars('amount') }}"
_COLUMNS = [f"column_{number}" for number in range(20)]


def project(schema: str, is_compiled: bool = True, divisor: int = 100, edits: dict[str, str] | None = None) -> Any:
    """Each model joins its parents in CTEs, and every fifth calls a macro. `edits` replace an `amount` by model."""
    document = large_manifest(5_000)
    macro = f"{{% macro dollars(column) %}}{{{{ column }}}} / {divisor}{{% endmacro %}}"
    document["macros"] = {"macro.mesh.dollars": {"name": "dollars", "macro_sql": macro}}
    models = [node for node in document["nodes"].values() if node["resource_type"] == "model"]
    for number, node in enumerate(models):
        parents = [parent["name"] for parent in node["refs"]]
        amount = (edits or {}).get(node["name"], f"p0.{_CALL if number % 5 == 4 else 'amount'} as amount,")
        code = compiled = _sql([f"{{{{ ref('{name}') }}}}" for name in parents] or ["payments"], amount)
        for name in parents:
            compiled = compiled.replace(f"{{{{ ref('{name}') }}}}", f'"{schema}"."{name}"')
        compiled = compiled.replace(_CALL, f"amount / {divisor}") if is_compiled else None
        node |= {"raw_code": code, "compiled_code": compiled, "schema": schema}
        node["relation_name"] = f'"{schema}"."{node["name"]}"'
        node["depends_on"]["macros"] = ["macro.mesh.dollars"] * (_CALL in code)
    return document


def _sql(tables: list[str], amount: str) -> str:
    ctes = ",\n".join(f"p{number} as (select * from {table})" for number, table in enumerate(tables))
    joins = "".join(f" join p{number} on p{number}.id = p0.id" for number in range(1, len(tables)))
    columns = ",\n".join(f"coalesce(p0.{name}, 0) as {name}" for name in _COLUMNS)
    return f"with {ctes},\nfinal as (select p0.id, {amount}\n{columns}\nfrom p0{joins})\nselect * from final"


CASES: dict[str, tuple[dict[str, Any], int]] = {
    "nothing": ({}, 0),
    "one column of one model": ({"edits": {"model_500": "p0.amount + 1 as amount,"}}, 0),
    "one column is removed": ({"edits": {"model_500": ""}}, 3),
    "a macro that 1,000 models call": ({"divisor": 10}, 0),
    "the same, and the new manifest is not compiled": ({"divisor": 10, "is_compiled": False}, 0),
}


def table(folder: Path) -> None:
    old, new = folder / "old.json", folder / "new.json"
    old.write_text(json.dumps(project("prod")))
    settings = {"QSS_DATABASE_URL": f"sqlite:///{folder}/none.db"}
    print(f"Two manifests of {old.stat().st_size / 1e6:.0f} MB, of different targets, and no store.\n")
    print("| what changed | tables reached | time | times `json.load` of both | memory |\n|---|---|---|---|---|")
    for label, (change, status) in CASES.items():
        new.write_text(json.dumps(project("ci", **change)))
        loads, runs = [], []
        for _ in range(_REPEATS):
            loads.append(seconds(lambda: [json.loads(file.read_bytes()) for file in (old, new)]))
            runs.append(timed(settings, "dbt", "diff", str(old), str(new), status=status))
        taken, reached = statistics.median(run.seconds for run in runs), len(runs[0].answer["tables"])
        ratio = taken / statistics.median(loads)
        print(f"| {label} | {reached:,} | {taken:.1f} s | {ratio:.1f} | {runs[0].megabytes:,.0f} MB |", flush=True)


if __name__ == "__main__":
    print(machine(), end="\n\n")
    with tempfile.TemporaryDirectory() as name:
        table(Path(name))
