import os
import subprocess
from pathlib import Path

import pytest

from tests.free_profiles import numbers

pytestmark = pytest.mark.services

HERE = Path(__file__).parent


@pytest.mark.parametrize("release", ["0.15", "0.18"])
def test_the_action_in_a_saved_checkpoint(world, server, tmp_path, release):
    def pipeline(command, *ids):
        python = HERE.parents[1] / f".venv-gx{release}" / "bin" / "python"
        arguments = [python, HERE / "old_gx_pipeline.py", command, tmp_path, *ids]
        return subprocess.run(arguments, capture_output=True, text=True, env=os.environ | {"GE_USAGE_STATS": "false"})

    saved = pipeline("save")
    assert saved.returncode == 0, saved.stderr
    assert "Hold: held by the quality gate" in pipeline("run", "PII-1", "PII-1").stderr
    assert sorted(world.statuses("crm.customers").values()) == ["errored", "failed", "passed"]
    (stored,) = tmp_path.glob("*/uncommitted/validations/**/*.json")
    assert world.ingest(stored.read_bytes(), map=["frame=crm.customers"]).duplicates == 1

    assert pipeline("run", "1", "2").returncode == 0
    assert world.show("crm.customers").trust_score == 66.67
    assert [*numbers(world, "rows").values()] == [[2, 2]]
