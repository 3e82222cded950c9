"""The main job, as a new user meets it: a fresh install, an empty store and no policy."""

import json
import subprocess

import great_expectations.expectations as gxe
import pytest

from tests.ge_actions.test_action import BAD, GOOD, checkpoint, run
from tests.integration.test_install import environment_with
from tests.reference import ROOT

pytestmark = pytest.mark.services


def test_a_checkpoint_that_starts_to_fail_ends_in_scores_in_atlas_and_a_hold(connect, tmp_path, monkeypatch):
    programs = environment_with(tmp_path, ROOT)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)

    def qss(user, *arguments, status=0):
        connect(user)
        monkeypatch.setenv("QSS_DATABASE_URL", f"sqlite:///{tmp_path}/new.db")
        done = subprocess.run([programs / "qss", *arguments, "--json"], capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)

    def validate(frame):
        connect("pipeline")
        run(daily, frame)
        qss("service", "score")

    hook = connect()
    hook.chain("sales.orders", "risk.exposure", "aml.screening")
    qss("admin", "atlas", "setup")
    expectations = [gxe.ExpectColumnValuesToBeUnique(column="id"), gxe.ExpectColumnValuesToNotBeNull(column="email")]
    daily = checkpoint(expectations=expectations, dataset=hook("sales.orders"))

    validate(GOOD)
    assert hook.scores("sales.orders")["cqs"] == 100
    assert qss("service", "gate", "--inputs-of", "aml.screening")["decision"] == "allow"

    validate(BAD)
    assert (hook.scores("sales.orders")["cqs"], hook.scores("aml.screening")["top_risk"]) == (50, hook("sales.orders"))
    # Two hops away the score alone would allow, so only the failed check can hold here.
    assert hook.scores("aml.screening")["trust_score"] == 68
    reason = qss("service", "gate", "aml.screening", status=3)["reasons"][0]
    assert (reason["cause"], reason["checks"]) == (hook("sales.orders"), ["expect_column_values_to_be_unique(id)"])

    validate(GOOD)
    assert qss("service", "gate", "aml.screening")["decision"] == "allow"
