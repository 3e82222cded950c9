"""The recordings under build/truth. A story is recorded again only when it, its recorder or the tools have changed.

Run in a tool's own environment, this records the stories that are pickled on its standard input.
"""

import ast
import gc
import hashlib
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path

from tests.truth.recording import record
from tests.truth.story import Story

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "build" / "truth"

_RECORDERS = {"dbt": ("dbt_project", "dbt_warehouse"), "spark": ("spark_checks", "spark_warehouse")}
_TOOLS = {
    "dbt": (".venv-dbt/lib/*/site-packages/dbt_*.dist-info",),
    "spark": (".venv-spark/lib/*/site-packages/pyspark-*.dist-info", ".tools/openlineage/*.jar"),
}
# Each command makes dbt a little slower, for as long as its process lives.
_STORIES_PER_PROCESS = {"dbt": 10, "spark": 1_000}
_QUIET = {"DO_NOT_TRACK": "1", "GX_ANALYTICS_ENABLED": "false", "SPARK_LOCAL_IP": "127.0.0.1"}


def folder_of(story: Story) -> Path:
    return FOLDER / story.name


def is_recorded(story: Story) -> bool:
    stamp = folder_of(story) / "fingerprint"
    return stamp.exists() and stamp.read_text() == _fingerprint(story)


def record_missing(stories: Sequence[Story]) -> None:
    for tool, at_once in _STORIES_PER_PROCESS.items():
        python = str(ROOT / f".venv-{tool}/bin/python")
        environment = os.environ | _QUIET | {"PYTHONPATH": str(ROOT), "PYSPARK_PYTHON": python}
        missing = [story for story in stories if story.tool == tool and not is_recorded(story)]
        for start in range(0, len(missing), at_once):
            batch = {story: _fingerprint(story) for story in missing[start : start + at_once]}
            subprocess.run([python, "-P", __file__], input=pickle.dumps(batch), env=environment, check=True)


def _fingerprint(story: Story) -> str:
    steps = [str(step) for step in story.steps]
    told = repr((story.tables, steps, story.reports, story.in_catalog, _recorder(story.tool)))
    return hashlib.sha256(told.encode()).hexdigest()


@cache
def _recorder(tool: str) -> list[str]:
    """The tool's versions, and the code that drives it, which counts without its layout and prose."""
    sources = [Path(__file__).with_name(f"{name}.py") for name in ("story", "recording", *_RECORDERS[tool])]
    versions = sorted(path.name for pattern in _TOOLS[tool] for path in ROOT.glob(pattern))
    return versions + [_bare_code(source.read_text()) for source in sources]


def _bare_code(source: str) -> str:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [one for one in node.body if not (type(one) is ast.Expr and type(one.value) is ast.Constant)]
    return ast.unparse(tree)


def _record(stories: dict[Story, str]) -> None:
    tool = import_module(f"tests.truth.{next(iter(stories)).tool}_warehouse")
    with tempfile.TemporaryDirectory(prefix="truth-") as scratch, tool.warehouses(Path(scratch)) as open_warehouse:
        gc.freeze()  # else a quarter of dbt's time goes on walking its own modules
        gc.set_threshold(200_000)
        for story, stamp in stories.items():
            print(f"Recording {story.name}", file=sys.stderr)
            record(story, open_warehouse, folder_of(story))
            (folder_of(story) / "fingerprint").write_text(stamp)


if __name__ == "__main__":
    _record(pickle.load(sys.stdin.buffer))
