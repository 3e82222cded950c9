"""The manual stays true. `python -m tests.test_docs` rewrites the reference of commands."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from qss.cli.main import app
from qss.model.policy import Defaults, Domain
from qss.service.dispatch import USE_CASES
from tests.world import qss

ROOT = Path(__file__).parents[1]
REFERENCE = "<!-- generated below: python -m tests.test_docs -->\n"


def page(name):
    return (ROOT / name).read_text()


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def commands(group, path="qss"):
    for name, command in group.commands.items():
        if not hasattr(command, "commands") or command.invoke_without_command:
            yield f"{path} {name}", command
        if hasattr(command, "commands"):
            yield from commands(command, f"{path} {name}")


def reference():
    text = page("docs/commands.md").partition(REFERENCE)[0] + REFERENCE
    for path, command in commands(typer.main.get_command(app)):
        about, _, example = command.help.partition("Example:")
        arguments = [one.metavar for one in command.params if one.param_type_name == "argument"]
        text += f"\n## {' '.join([path, *arguments])}\n\n{' '.join(about.split())}\n\n    {example.strip()}\n\n"
        for option in (one for one in command.params if one.param_type_name == "option"):
            spelled = " / ".join(option.opts + option.secondary_opts)
            text += f"- `{spelled}{f' {option.metavar}' if option.metavar else ''}`: {option.help}\n"
    return text


def test_the_reference_of_commands_is_current():
    assert page("docs/commands.md") == reference()


def test_every_command_has_an_example_of_itself():
    assert [
        path for path, command in commands(typer.main.get_command(app)) if f"Example: {path}" not in command.help
    ] == []


def test_every_route_and_policy_key_is_documented():
    assert [op.path for op in USE_CASES if f"`{op.method} {op.path}`" not in page("docs/api.md")] == []
    assert [
        key for key in Defaults.model_fields | Domain.model_fields if f"`{key}`" not in page("docs/policy.md")
    ] == []


def test_the_readmes_commands_print_what_it_shows(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    lines = [line for block in blocks("README.md", "sh") for line in block.splitlines() if line.startswith("qss ")]
    printed = "".join(
        qss(*shlex.split(line, comments=True)[1:], status=3 if "exit 3" in line else 0, cwd=tmp_path).stdout
        for line in lines
    )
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
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", file.read_text())
    assert [target for target in targets if not (file.parent / target).exists()] == []


if __name__ == "__main__":
    (ROOT / "docs/commands.md").write_text(reference())
