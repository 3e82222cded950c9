"""The manual stays true."""

import re
import shlex
import shutil

import pytest

from tests.reference import ROOT, commands, references
from tests.world import qss


def page(name):
    return (ROOT / name).read_text()


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


@pytest.mark.parametrize(("file", "text"), references().items(), ids=lambda one: getattr(one, "name", ""))
def test_the_references_are_current(file, text):
    assert file.read_text() == text, "run `make docs`"


def test_every_command_has_an_example_of_itself():
    assert [path for path, command in commands() if f"Example: {path}" not in command.help] == []


def run_commands(name, folder):
    lines = [line for block in blocks(name, "sh") for line in block.splitlines() if line.startswith("qss ")]
    return "".join(
        qss(*shlex.split(line, comments=True)[1:], status=3 if "exit 3" in line else 0, cwd=folder).stdout
        for line in lines
    )


def test_the_guides_commands_work():
    qss("ingest", "examples/lineage.csv", "examples/results.jsonl", cwd=ROOT)
    assert "year-end volumes" in run_commands("docs/guide.md", ROOT)


def test_the_readmes_commands_print_what_it_shows(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    printed = run_commands("README.md", tmp_path)
    for shown in blocks("README.md", "text")[0].splitlines():
        assert shown.removesuffix(" ...") in printed


def test_the_manuals_samples_load(world):
    assert world.policy(blocks("docs/policy.md", "yaml")[0]).applied
    assert world.policy(blocks("docs/alerts.md", "yaml")[0]).applied
    assert world.ingest(blocks("docs/formats.md", "json")[0]).results == 1
    assert world.ingest(blocks("docs/formats.md", "csv")[0]).edges == 1
    world.ingest(blocks("docs/contracts.md", "yaml")[0])
    assert len(world.show("risk.exposure").promises) == 3


@pytest.mark.parametrize("file", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda file: file.name)
def test_links_lead_somewhere(file):
    def exists(target):
        path, _, anchor = target.partition("#")
        page = file.parent / path if path else file
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE) if anchor else []
        return page.exists() and anchor in [
            "",
            *(re.sub(r"[^\w -]", "", one).replace(" ", "-").lower() for one in headings),
        ]

    assert [target for target in re.findall(r"\]\((?!https?:)([^)]+)\)", file.read_text()) if not exists(target)] == []
