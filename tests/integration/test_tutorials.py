"""The tutorials, typed into one shell as a reader would. Atlas's is in test_atlas_tutorial.py."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.reference import ROOT
from tests.servers import free_port
from tests.test_docs import page, unprinted

pytestmark = pytest.mark.services

STEP = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


def type_in(commands, folder):
    """Each command's output and exit status. A server that one leaves behind is stopped."""
    programs = os.pathsep.join([str(Path(sys.executable).parent), str(ROOT / ".venv-dbt/bin"), os.environ["PATH"]])
    environment = os.environ | {"PATH": programs, "DO_NOT_TRACK": "1"}
    del environment["QSS_DATABASE_URL"]
    script = "".join(f'{command}\necho "<status $?>"\n' for command in commands)
    with (folder / "transcript").open("w") as log:
        shell = subprocess.Popen(
            ["bash", "-c", script], cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True
        )
    try:
        shell.wait(600)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    return re.findall(r"(.*?)<status (\d+)>\n", (folder / "transcript").read_text(), re.DOTALL)


def follow(name, folder, instead):
    """Every command exits with 0 or its `# exit N`, and every block prints the text that stands under it."""

    def adapted(text):
        for theirs, ours in instead.items():
            text = text.replace(theirs, ours)
        return text

    for file in shutil.copytree(ROOT / "examples", folder / "examples").rglob("*.json"):
        file.write_text(adapted(file.read_text()))
    text = adapted(page(f"docs/tutorials/{name}.md"))
    steps = [(block.splitlines(), shown) for block, shown in STEP.findall(text)]
    assert sum(bool(shown) for _, shown in steps) == text.count("```text") > 0

    answers = iter(type_in([command for commands, _ in steps for command in commands], folder))
    for commands, shown in steps:
        printed = ""
        for command in commands:
            output, status = next(answers)
            assert status == (command.partition("# exit ")[2] or "0"), f"{command}\n{output}"
            printed += output
        assert unprinted(shown, printed) == [], printed


@pytest.mark.parametrize("name", ["dbt", "gx", "openlineage"])
def test_a_tutorial_does_what_it_shows(name, tmp_path):
    follow(name, tmp_path, {"8000": str(free_port())})
