"""`qss policy`."""

from pathlib import Path
from typing import Annotated

import typer

from qss.cli import render
from qss.cli.backend import call, collect, connect
from qss.cli.commands.reading import present
from qss.cli.commands.writing import rescore
from qss.cli.files import display_name, files_in, read_file
from qss.cli.output import AsJson, note, table
from qss.documents import operations as op
from qss.documents.reports import PolicyVersion
from qss.documents.requests import PolicyFile
from qss.model.errors import InvalidInput
from qss.model.times import time_text

commands = typer.Typer(help="Try, store and read the policy.", no_args_is_help=True)

Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="YAML files, or folders of them.")]


@commands.command()
def apply(paths: Paths, as_json: AsJson = False) -> None:
    """Store a policy. It replaces only the sections that the files hold.

    Example: qss policy apply quality/finance.yaml
    """
    files, backend = _read(paths), connect()
    report = call(backend, op.APPLY_POLICY, files=files)
    rescore(backend)
    note(f"Wrote to {backend.location}")
    present(report, as_json, render.policy_report)


@commands.command()
def check(paths: Paths, as_json: AsJson = False) -> None:
    """Show what a policy would change, and store nothing.

    Example: qss policy check quality/
    """
    present(call(connect(), op.CHECK_POLICY, files=_read(paths)), as_json, render.policy_report)


@commands.command()
def show(as_json: AsJson = False) -> None:
    """Print the policy in force, with the addresses under `notify` hidden.

    Example: qss policy show
    """
    import yaml

    def draw(version: PolicyVersion) -> None:
        typer.echo(yaml.safe_dump(version.policy, allow_unicode=True, sort_keys=False), nl=False)

    present(call(connect(), op.POLICY), as_json, draw)


@commands.command()
def history(as_json: AsJson = False) -> None:
    """List the policy's versions, newest first. With --json, each one whole.

    Example: qss policy history
    """

    def draw(versions: list[PolicyVersion]) -> None:
        table(
            ["version", "applied", "changes"],
            ([v.version, time_text(v.applied_at), "; ".join(v.changes)] for v in versions),
        )

    present(collect(op.POLICY_HISTORY), as_json, draw, "No policy has been applied.")


def _read(paths: list[Path]) -> list[PolicyFile]:
    from qss.sources.syntax import decode

    files = []
    for file in dict.fromkeys(file for path in paths for file in files_in(path, (".yaml", ".yml"))):
        content = read_file(file)
        try:
            files.append(PolicyFile(name=display_name(file), text=decode(content)))
        except InvalidInput as error:
            raise InvalidInput(f"{file}: {error}") from None
    return files
