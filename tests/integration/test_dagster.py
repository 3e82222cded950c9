import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from qss.documents import operations as op
from tests.servers import eventually
from tests.test_docs import ROOT
from tests.world import closed_port

pytestmark = pytest.mark.services

PROGRAMS = Path(os.environ.get("TEST_DAGSTER", ROOT / ".venv-dagster")) / "bin"


@pytest.fixture
def dagster(world, tmp_path, monkeypatch):
    """The environment of a Dagster that asks a real `qss serve`, with a reader's token."""
    world.now, url = None, closed_port()
    monkeypatch.setenv("QSS_TOKEN", world.call(op.CREATE_TOKEN, name="dagster", role="reader").token)
    (tmp_path / "dagster.yaml").write_text("telemetry: {enabled: false}")
    with subprocess.Popen([sys.executable, "-m", "qss", "serve", "--port", url.rpartition(":")[2]]) as server:
        try:
            eventually(lambda: requests.get(f"{url}/readyz", timeout=5).ok, 60, tolerating=OSError)
            yield os.environ | {"QSS_URL": url, "DAGSTER_HOME": str(tmp_path)}
        finally:
            server.terminate()


def test_the_example_waits_for_its_inputs_and_publishes_only_after_the_fix(world, dagster, tmp_path):
    world.edges("aml.screening > reporting.report")
    world.result("aml.screening", "F")
    world.result("reporting.report", "F")
    example, log = ["-f", ROOT / "examples/dagster_assets.py"], tmp_path / "log"

    command = [PROGRAMS / "dagster", "job", "execute", *example, "-j", "daily"]
    with log.open("w") as out, subprocess.Popen(command, env=dagster, cwd=tmp_path, stdout=out, stderr=out) as run:
        try:
            eventually(lambda: run.poll() is not None or "STEP_UP_FOR_RETRY" in log.read_text(), 180)
            assert "aml.screening is blocked" in log.read_text()
            assert "building the report" not in log.read_text()
            world.result("aml.screening", "P")
            assert run.wait(180) != 0
        finally:
            run.kill()
    assert "building the report" in log.read_text()
    assert "reporting.report is blocked" in log.read_text()
    assert "published - STEP_START" not in log.read_text()

    def publishes():
        command = [PROGRAMS / "dagster", "asset", "materialize", *example, "--select", "published"]
        command += ["--config-json", json.dumps({"execution": {"config": {"in_process": {}}}})]  # it starts sooner
        done = subprocess.run(command, env=dagster, cwd=tmp_path, capture_output=True, text=True)
        assert "published - STEP_START" in done.stderr, done.stderr
        return "publishing the report" in done.stderr

    assert not publishes()
    world.result("reporting.report", "P")
    assert publishes()


def test_a_held_asset_does_not_run_and_the_reasons_are_its_metadata(world, dagster):
    world.edges("a.bad > b.totals", "a.fair > c.totals")
    world.result("a.bad", "F")
    world.result("a.fair", "pppf")
    world.policy("domains: {c: {hold_below: 90}}")
    down, waiting = {"datasets": "a.fair", "url": closed_port()}, {"wait": 0.02, "poll_interval": 0.01}
    expected = {  # the gate, the code of its reason, and the retries of a check and of an asset that has one
        "fine": ({"datasets": ["a.fair"], "validated_since": 3600}, None, (0, 0)),
        "held": ({"inputs_of": "b.totals"}, "blocked", (0, 0)),
        "strict consumer": ({"datasets": "a.fair", "consumer": "c"}, "low_trust", (0, 0)),
        "strict": ({"datasets": "a.fair", "min_trust": 80}, "low_trust", (0, 0)),
        "old": ({"datasets": "a.fair", "validated_since": 0}, "not_validated_since", (0, 0)),
        "waited in vain": ({"datasets": "a.bad", **waiting}, "blocked", (2, 2)),
        "misspelt": ({"datasets": "a.fiar", "on_error": "allow"}, "refused", (0, 0)),
        "no token": ({"datasets": "a.fair", "token_env": "UNSET", **waiting}, "refused", (0, 0)),
        "down": (down, "unreachable", (0, 1)),
        "down for long": (down | waiting, "unreachable", (2, 2)),
        "down and allowed": (down | {"on_error": "allow"}, None, (0, 0)),
    }
    cases = {f"{name} {at}": {"gate": one[0], "inside": at} for name, one in expected.items() for at in (0, 1)}
    cases["alone"] = {"gate": {"datasets": "a.bad"}, "alone": True}
    cases["no question"] = {"gate": {}}
    cases["contradiction"] = {"gate": down | waiting | {"on_error": "allow"}}

    command = [PROGRAMS / "python", Path(__file__).with_name("dagster_runs.py")]
    done = subprocess.run(command, input=json.dumps(cases), env=dagster, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    runs = json.loads(done.stdout)

    for name, (_, code, retries) in expected.items():
        for at in (0, 1):
            run = runs[f"{name} {at}"]
            assert (run["ran"], run["retries"]) == (not code, retries[at]), (name, at)
            assert not code or run["answer"]["reasons"][0]["code"] == code, (name, at)
    assert "[blocked] a.bad is blocked: gating check c0 failed" in runs["held 0"]["reasons"]
    assert "qss override a.bad" in runs["held 1"]["reasons"]
    assert "nearest: a.fair" in runs["misspelt 0"]["reasons"]
    assert "[unreachable]" in runs["down and allowed 0"]["warnings"]
    assert runs["alone"] == {"ran": True, "retries": 0}  # as the manual warns, Dagster leaves the check out
    assert runs["no question"] == "give datasets or inputs_of"
    assert "not both" in runs["contradiction"]


def test_importing_ge_actions_does_not_import_dagster(tmp_path):
    program = "import sys, ge_actions; sys.exit('dagster' in sys.modules)"
    assert subprocess.run([PROGRAMS / "python", "-c", program], cwd=tmp_path).returncode == 0
