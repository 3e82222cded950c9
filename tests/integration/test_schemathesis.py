import subprocess
import sys
from pathlib import Path

import pytest

from qss.documents import operations as op

pytestmark = pytest.mark.services


def test_no_request_that_the_schema_suggests_gets_a_500(example, server, tmp_path):
    example.score()
    token = example.call(op.CREATE_TOKEN, name="the fuzzer's own", role="admin").token
    # Half the time a name that exists, or little would get past the 404.
    (tmp_path / "schemathesis.toml").write_text(
        '[dictionaries.ids]\nvalues = ["risk.exposure", "aml", "1", "2"]\n'
        '[parameters]\n"path.id" = {dictionary = "ids", probability = 0.5}\n'
    )
    options = (
        "--checks not_a_server_error --phases coverage,fuzzing --max-examples 15 --seed 1 --generation-database none"
    )
    command = [Path(sys.executable).with_name("st"), "run", f"{server}/swagger.json", *options.split()]
    done = subprocess.run(
        [*command, "-H", f"Authorization: Bearer {token}"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
    assert example.call(op.AUDIT).total > 1
