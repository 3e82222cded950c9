"""`qss dbt exclude` beside `qss list`, for a project of 5,000 models in which much is held."""

import json
import statistics
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.source_documents import large_manifest
from benchmarks.timing import REPEATS, machine, qss, seconds, served

MODELS = 5_000
_SQL = "select {0}.column_0, {0}.column_1, {0}.column_2 from warehouse.staging.{0}"


def project() -> dict[str, Any]:
    """Each model has a column map, and takes its columns from its first input."""
    manifest = large_manifest(MODELS)
    for node in manifest["nodes"].values():
        if node["resource_type"] == "model" and (parents := [ref["name"] for ref in node["refs"]]):
            joins = (f" join warehouse.staging.{one} on {one}.column_0 = {parents[0]}.column_0" for one in parents[1:])
            node["compiled_code"] = _SQL.format(parents[0]) + "".join(joins)
    return manifest


def night(manifest: dict[str, Any], days_ago: int, failing: set[str]) -> dict[str, Any]:
    """A run that builds every model, and tests afterwards."""
    start, rows = datetime.now(UTC) - timedelta(days=days_ago), []
    in_order = sorted(manifest["nodes"], key=lambda id_: id_.startswith("test."))
    for number, id_ in enumerate(in_order):
        began, ended = (start + timedelta(seconds=number + part) for part in (0, 0.5))
        status = "success" if id_.startswith("model.") else "fail" if id_ in failing else "pass"
        timing = [{"name": "execute", "started_at": began.isoformat(), "completed_at": ended.isoformat()}]
        rows.append({"unique_id": id_, "status": status, "timing": timing})
    metadata = {"dbt_schema_version": "dbt/run-results/v6.json", "invocation_id": f"night {days_ago}"}
    return {"metadata": metadata | {"generated_at": ended.isoformat()}, "args": {"which": "build"}, "results": rows}


def compare(label: str, settings: dict[str, str]) -> None:
    pairs = [
        (seconds(lambda: qss(settings, "list")), seconds(lambda: qss(settings, "dbt", "exclude")))
        for _ in range(REPEATS)
    ]
    listing, excluding = map(statistics.median, zip(*pairs, strict=True))
    held = len(qss(settings, "dbt", "exclude").split())
    print(f"| {label} | {held:,} | {listing:.2f} s | {excluding:.2f} s | {excluding / listing:.2f} |", flush=True)


def main() -> None:
    print(f"{machine()}\n\n| store | held | `qss list` | `qss dbt exclude` | ratio |\n|---|---|---|---|---|")
    manifest = project()
    failing = {f"test.mesh.not_null_model_{number}_column_{number % 3}" for number in range(30, MODELS, 100)}
    with tempfile.TemporaryDirectory() as folder:
        settings = {"QSS_DATABASE_URL": f"sqlite:///{folder}/qss.db"}

        def ingest(name: str, document: dict[str, Any]) -> None:
            Path(folder, name).write_text(json.dumps(document))
            qss(settings, "ingest", f"{folder}/{name}")

        ingest("manifest.json", manifest)
        for days_ago, label, failed in ((3, "all passes", set()), (2, "50 tests fail", failing)):
            ingest("run_results.json", night(manifest, days_ago, failed))
            compare(f"local, {label}", settings)
        with served(settings) as port:
            compare("on a server, 50 tests fail", {"QSS_URL": f"http://127.0.0.1:{port}"})


if __name__ == "__main__":
    main()
