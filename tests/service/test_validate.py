"""Validation on demand."""

import os
import sys

import pytest

from qss.documents import operations as op
from qss.model.errors import NotFound
from qss.service.producers import validations
from qss.web.app import create_app
from tests.checkpoints import register
from tests.servers import eventually
from tests.world import qss, qss_json


@pytest.fixture
def stand_in(example, tmp_path):
    """Registers a shell script in the place of Python, for the faults that GX does not produce on demand."""

    def register(script, timeout="1m"):
        (tmp_path / "python").write_text(f"#!/bin/sh\n{script}")
        (tmp_path / "python").chmod(0o755)
        example.service.checkpoints = tmp_path / "checkpoints.yaml"
        example.service.checkpoints.write_text(
            f"exposure: {{project: ., checkpoint: c, python: python, timeout: {timeout}}}"
        )

    return register


def test_the_registered_checkpoint_runs_under_its_own_actions_names(world, tmp_path, monkeypatch):
    world.now = None
    world.edges("risk.exposure > aml.screening")
    monkeypatch.setenv("QSS_CHECKPOINTS", str(register(tmp_path, dataset="exposure", partition="p", gate=True)))
    job = qss_json("validate", "RISK.exposure")
    assert (job["failing_checks"], job["scores"]["status"]) == (["total in range"], "critical")
    (result,) = world.call(op.HISTORY, id="exposure", kind="result").items
    assert (result.partition, world.call(op.INCIDENTS).total, world.holds("screening")) == ("p", 1, True)
    assert "no checkpoint is registered for screening" in qss("validate", "screening", status=1).stderr


def test_a_caller_names_only_a_dataset_of_its_own(example, stand_in):
    with pytest.raises(NotFound, match="no checkpoint is registered"):
        example.call(op.VALIDATE, id="exposure")
    stand_in("touch ran")
    api = create_app(example.service).test_client()
    tokens = {
        name: example.call(op.CREATE_TOKEN, name=name, role="producer", domains=name).token for name in ("aml", "risk")
    }
    asked = [("aml", "exposure", {}), ("risk", "exposure", {"project": "/tmp"}), ("risk", "../checkpoints.yaml", {})]
    statuses = [
        api.post(f"/validate/{id_}", json=body, headers={"Authorization": f"Bearer {tokens[who]}"}).status_code
        for who, id_, body in asked
    ]
    assert (statuses, (example.service.checkpoints.parent / "ran").exists()) == ([403, 400, 404], False)


def test_it_is_killed_at_its_time_limit_with_what_it_started(example, stand_in, tmp_path):
    stand_in("env > environment; sleep 600 & echo $! > child; wait", timeout="1s")
    job = example.call(op.VALIDATE, id="exposure")
    assert (job.state, job.error) == ("failed", "it was stopped at its time limit of 1s")
    status = f"/proc/{(tmp_path / 'child').read_text().strip()}/cwd"
    eventually(lambda: not os.path.exists(status))  # noqa: PTH110
    assert "QSS_" not in (tmp_path / "environment").read_text()


def test_a_crash_changes_no_score_and_its_words_stay_in_the_log(example, stand_in, caplog):
    stand_in("echo password=hunter2 >&2; exit 7")
    before, job = example.trust(), example.call(op.VALIDATE, id="exposure")
    assert ("exit status 7" in job.error, "hunter2" in job.error, "hunter2" in caplog.text) == (True, False, True)
    assert example.trust() == before


def test_waiting_requests_are_one_and_a_dead_workers_fails(example, stand_in, monkeypatch):
    stand_in("true")
    example.service.has_workers = True
    first, second = (example.call(op.VALIDATE, id="exposure") for _ in range(2))
    assert (first, first.state) == (second, "queued")
    monkeypatch.setattr(validations, "_run", lambda *_: sys.exit())
    with pytest.raises(SystemExit):
        validations.work_off(example.service)
    assert example.call(op.VALIDATION, id=first.id).state == "running"
    example.wait("7m")
    assert "has stopped" in example.call(op.VALIDATION, id=first.id).error
