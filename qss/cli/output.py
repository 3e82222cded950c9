"""Writing to the terminal. Names come from users, so their control characters are shown, never obeyed."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated

import typer
from pydantic import BaseModel
from pydantic_core import to_json

AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Show at most this many.")]

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOUR_CODE = re.compile("\x1b\\[[0-9;]*m")
_COLOURS = {
    **dict.fromkeys(("healthy", "passed", "allow", "kept", "rebuilt"), "green"),
    **dict.fromkeys(("degraded", "warning"), "yellow"),
    **dict.fromkeys(("critical", "failed", "errored", "hold", "error", "broken"), "red"),
}

Cell = str | int | float | None


class Styled(str):
    """Text that already went through `plain`, and has colours of our own."""


def plain(text: str) -> str:
    return text if isinstance(text, Styled) else _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def coloured(word: str, shown: str | None = None) -> Styled:
    return Styled(typer.style(plain(shown or word), fg=_COLOURS.get(word), bold=shown is not None))


def say(*parts: str) -> None:
    typer.echo("".join(map(plain, parts)))


def heading(text: str) -> None:
    typer.secho(f"\n{plain(text)}", bold=True)


def note(text: str) -> None:
    print(plain(text), file=sys.stderr)  # through sys.stderr, so that it stays clear of the spinner


def fail(text: str) -> None:
    note(f"qss: {text}")


def exit_on(errors: Sequence[str]) -> None:
    for error in errors:
        fail(error)
    if errors:
        raise typer.Exit(1)


def print_json(document: BaseModel | Sequence[BaseModel]) -> None:
    typer.echo(to_json(document, indent=2))


def cell_text(value: Cell) -> str:
    if isinstance(value, float):
        return f"{value:.2f}"
    return "-" if value is None else plain(value if isinstance(value, str) else str(value))


def table(header: Sequence[str], rows: Iterable[Sequence[Cell]], indent: str = "") -> None:
    """A line per row, whatever the width, so that ids stay whole for grep. Rich's tables wrap, and are slow."""
    from rich.cells import cell_len

    def width_of(cell: str) -> int:
        text = _COLOUR_CODE.sub("", cell) if "\x1b" in cell else cell
        return len(text) if text.isascii() else cell_len(text)

    values = list(rows)
    numeric = [all(not isinstance(row[column], str) for row in values) for column in range(len(header))]
    lines = [[typer.style(title, dim=True) for title in header]] + [[*map(cell_text, row)] for row in values]
    lengths = [[*map(width_of, line)] for line in lines]
    widths = [max(column) for column in zip(*lengths, strict=True)]
    text = []
    for line, sizes in zip(lines, lengths, strict=True):
        pads = [" " * (width - size) for width, size in zip(widths, sizes, strict=True)]
        cells = [pad + cell if right else cell + pad for cell, pad, right in zip(line, pads, numeric, strict=True)]
        text.append(indent + "  ".join(cells).rstrip())
    typer.echo("\n".join(text))


@contextmanager
def working() -> Iterator[Callable[[str], None]]:
    """A spinner, on a terminal only. Yields a function that changes its text."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("Working") as status:
        yield lambda text: status.update(Text(plain(text)))
