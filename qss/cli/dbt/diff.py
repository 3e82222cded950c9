"""`qss dbt diff`."""

import csv
import hashlib
from contextlib import suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qss.cli.backend import connect
from qss.cli.dbt.files import read_json
from qss.cli.files import display_name
from qss.cli.output import AsJson, print_json, working
from qss.documents import operations as op
from qss.documents.dbt_diff import ManifestDiff
from qss.model.errors import InvalidInput
from qss.settings import read_settings

if TYPE_CHECKING:
    from qss.sources.dbt.diff.sides import Side

commands = typer.Typer()

_LARGEST_HASHED_SEED = 2**20


class FailOn(StrEnum):
    CERTAIN = "certain"
    ASSUMED = "assumed"
    UNJUDGED = "unjudged"


_FAILING = {
    FailOn.CERTAIN: ("breaks",),
    FailOn.ASSUMED: ("breaks", "may_break"),
    FailOn.UNJUDGED: ("breaks", "may_break", "not_judged"),
}


@commands.command()
def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The manifest before the change, or its target folder.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The manifest after it.")],
    fail_on: Annotated[
        FailOn,
        typer.Option(
            help="Exit 3 if a removed column is certain to be read; or is assumed to be; "
            "or also if part of the change is not judged."
        ),
    ] = FailOn.ASSUMED,
    as_json: AsJson = False,
) -> None:
    """Say, as Markdown, what a change to a dbt project touches. Exit 3 if it removes a column that is read.

    It stores nothing.

    Example: qss dbt diff production/manifest.json target
    """
    from qss.cli.dbt.diff_comment import comment
    from qss.sources.dbt.diff.comparison import compare  # slow to import

    with working():
        comparison = compare(_side(old), _side(new))
        answer = connect().perform(op.DBT_DIFF, comparison) if _has_store() else ManifestDiff.of(comparison, False)
    if as_json:
        print_json(answer)
    else:
        typer.echo(comment(answer))
    if answer.outcome in _FAILING[fail_on]:
        raise typer.Exit(3)


def _has_store() -> bool:
    """Opening a SQLite store that is not there would create it."""
    settings = read_settings()
    scheme, _, file = settings.database_url.partition(":///")
    return bool(settings.url) or not scheme.startswith("sqlite") or Path(file.partition("?")[0]).exists()


def _side(path: Path) -> "Side":
    from qss.sources.dbt.diff.sides import Side

    if path.is_dir():
        files = (path / name for name in ("manifest.json", "manifest.json.gz", "target/manifest.json"))
        if not (file := next(filter(Path.is_file, files), None)):
            raise InvalidInput(f"{path}: the folder holds no manifest.json; run dbt compile")
        path = file
    return Side(read_json(path), display_name(path), partial(_seed_header, path.resolve().parent.parent))


def _seed_header(project: Path, root: str, file: str, checksum: str, delimiter: str) -> list[str] | None:
    """The first line of a seed, if its file is at hand and is the one that dbt read."""
    for folder in (project, Path(root)):
        with suppress(OSError, ValueError, TypeError, csv.Error):
            if (path := folder / file).is_file() and path.stat().st_size <= _LARGEST_HASHED_SEED:
                text = path.read_bytes().decode()
                # dbt's releases differ in whether they strip the text, and in how they read its line ends.
                forms = (form.encode() for one in (text, text.replace("\r\n", "\n")) for form in (one, one.strip()))
                if checksum in (hashlib.sha256(form).hexdigest() for form in forms):
                    return next(csv.reader(text.removeprefix("\ufeff").splitlines(), delimiter=delimiter), None)
    return None
