"""What to read of dbt's `target` folder, and in which order."""

from pathlib import Path

_RESULTS = ("run_results.json", "sources.json")
_BY_PRODUCTS = ("catalog.json", "graph_summary.json", "osi_document.json", "perf_info.json", "semantic_manifest.json")
_SQL_FOLDERS = ("compiled", "run")  # they also hold copies of seeds


def in_reading_order(files: list[Path]) -> list[Path]:
    """Manifests go first, since results need them. What else dbt leaves beside one is left out."""
    targets = {file.parent for file in files if file.name == "manifest.json"}
    folders = {target / name for target in targets for name in _SQL_FOLDERS if (target / "graph.gpickle").exists()}
    wanted = [
        file
        for file in files
        if not (file.parent in targets and file.name in _BY_PRODUCTS) and folders.isdisjoint(file.parents)
    ]
    return sorted(wanted, key=lambda file: not is_manifest(file))


def is_manifest(file: Path) -> bool:
    return "manifest" in file.name.lower()


def is_results(file: Path) -> bool:
    return file.name.lower().removesuffix(".gz").endswith(_RESULTS)
