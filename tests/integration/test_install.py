"""What users install, in clean environments outside the checkout. A git URL gives the last commit."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import requests

from tests.oldest import pins
from tests.reference import ROOT
from tests.release import RELEASED

pytestmark = pytest.mark.services

STATIC = ROOT / "qss/web/static"
CHECKPOINT = """
import sys
import great_expectations as gx, pandas as pd
from ge_actions import AtlasValidationAction, gates
context = gx.get_context(mode="ephemeral")
batch = context.data_sources.add_pandas("p").add_dataframe_asset("a").add_batch_definition_whole_dataframe("b")
suite = context.suites.add(gx.ExpectationSuite("s", [gates.ExpectColumnValuesToConvert(column="n", to="integer")]))
definition = context.validation_definitions.add(gx.ValidationDefinition(name="v", data=batch, suite=suite))
action = AtlasValidationAction(dataset="crm.customers")
context.checkpoints.add(gx.Checkpoint(name="c", validation_definitions=[definition], actions=[action])).run(
    {"dataframe": pd.DataFrame({"n": ["one"]})}
)
"""
CLIENT = """
from ge_actions import ServiceClient, atlas, kafka, publish
client = ServiceClient()
client.send_result({"dataset": "crm.customers", "checks": [{"name": "c", "status": "failed", "gating": True}]})
print(client.gate("crm.customers")["decision"])
"""


def uv(*arguments):
    subprocess.run(
        [Path(sys.executable).with_name("uv"), "-q", *arguments], env=os.environ | {"UV_SYSTEM_CERTS": "1"}, check=True
    )


def environment_with(folder, *requirements):
    uv("venv", "--python", sys.executable, folder / "venv")
    uv("pip", "install", "--python", folder / "venv", "--constraint", ROOT / "constraints.txt", *requirements)
    return folder / "venv/bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_main_job_the_page_and_the_migrations(source, tmp_path, monkeypatch):
    if source == "wheel":
        uv("build", "--out-dir", tmp_path, ROOT)  # by way of the sdist
    programs = environment_with(tmp_path, next(tmp_path.glob("*.whl"), f"git+file://{ROOT}"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)

    def qss(*arguments):
        return subprocess.run([programs / "qss", *arguments], capture_output=True, text=True)

    assert (
        qss(
            "ingest", shutil.copytree(ROOT / "examples", "examples") + "/lineage.csv", "examples/results.jsonl"
        ).returncode
        == 0
    )
    assert qss("gate", "--inputs-of", "reporting.report").returncode == 3
    assert "qss-badge" in qss("atlas", "overlay", "--print").stdout
    assert "pip install '.[demo]'" in qss("demo").stderr
    with subprocess.Popen([programs / "qss", "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stderr.readline().split()[-1]
            page = requests.get(f"{url}/ui/dataset?id=aml.screening").text
            parts = re.findall(r'(?:src|href)="/ui/static/([^"]+)', page)
            assert ("58.67" in page, len(parts)) == (True, 7)
            files = [file.relative_to(STATIC) for file in STATIC.rglob("*") if file.is_file()]
            assert {requests.get(f"{url}/ui/static/{one}").status_code for one in (*parts, *files)} == {200}
        finally:
            server.terminate()

    with closing(sqlite3.connect("released.db")) as db:
        db.executescript((min(RELEASED.iterdir()) / "store.sql").read_text())
    monkeypatch.setenv("QSS_DATABASE_URL", "sqlite:///released.db")
    assert (qss("migrate").returncode, len(json.loads(qss("decisions", "--all", "--json").stdout))) == (0, 5)


def test_ge_actions_alone_beside_gx_1(world, server, tmp_path):
    """test_old_gx.py does the same for 0.15 and 0.18."""
    programs = environment_with(tmp_path, f"git+file://{ROOT}#subdirectory=ge_actions", "great-expectations")
    assert not (programs / "qss").exists()
    subprocess.run([programs / "python", "-I", "-c", CHECKPOINT], cwd=tmp_path, check=True)
    assert world.holds("crm.customers")


def test_ge_actions_on_its_oldest_python_and_lower_bounds(server, tmp_path):
    """`make test-oldest` runs all its tests on these bounds, but on the service's Python."""
    uv("venv", "--python", ROOT / ".venv-gx0.15/bin/python", tmp_path / "venv")
    python, package = tmp_path / "venv/bin/python", ROOT / "ge_actions"
    uv("pip", "install", "--python", python, package, *pins(package / "pyproject.toml", skipped="python_version >="))
    assert subprocess.check_output([python, "-V"], text=True).startswith("Python 3.9.")
    assert subprocess.check_output([python, "-I", "-c", CLIENT], text=True) == "hold\n"
