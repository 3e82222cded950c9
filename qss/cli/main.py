import atexit
import gc
import io
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from qss.cli.commands import (
    access,
    atlas,
    contract,
    coverage,
    gate,
    outbox,
    policy,
    profile,
    reading,
    report,
    running,
    stewards,
    suggest,
    why,
    writing,
)
from qss.cli.dbt import commands as dbt
from qss.cli.output import fail
from qss.model.errors import QssError

app = typer.Typer(
    help="Trust scores that follow lineage, and a gate that holds the pipelines a failed check would damage.",
    epilog="Works on the store at QSS_DATABASE_URL (./qss.db by default), or on the server at QSS_URL. "
    "Exit status: 0 done or allow, 1 failure, 2 wrong usage, 3 hold or broken promise.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for module in (running, writing, profile, reading, why, coverage, suggest, report, gate, stewards):
    app.add_typer(module.commands)
app.add_typer(dbt.commands, name="dbt")
app.add_typer(policy.commands, name="policy")
app.add_typer(contract.commands, name="contract")
app.add_typer(atlas.commands, name="atlas")
app.add_typer(outbox.commands, name="outbox")
app.add_typer(access.notify_commands, name="notify")
app.add_typer(access.token_commands, name="token")


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(version("quality-scoring-service"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def tune_process() -> None:
    # NumPy's BLAS starts a thread per core as it loads, and nothing here multiplies matrices.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A mesh is millions of objects with no cycles. At its default pace the collector would keep walking them.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)


def main() -> None:
    tune_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names come in any script, and terminals do not
    try:
        app(prog_name="qss")
    except QssError as error:
        fail(str(error))
        sys.exit(1)
