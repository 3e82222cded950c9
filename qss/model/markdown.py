"""Markdown as GitHub reads it, in which names from outside stay text."""

import re
from collections.abc import Iterable, Sequence

_UNSEEN = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
"""Line breaks, a terminal's control characters, and the marks that reverse text."""
_MARKUP = re.compile(r"[\\`*\[\]<>&~#$]|(?<![^\W_])_|_(?![^\W_])")
_STARTS_A_BLOCK = re.compile(r"\A(\d*)(\A[-+=]|(?<=\d)[.)](?= |\Z))")
_LINKED = re.compile(r"(?<![A-Za-z0-9])@|#\d|://|www\.|:[\w+-]+:", re.IGNORECASE)
"""A mention, an issue's number, an address or an emoji. GitHub finds them after parsing, so escapes do not help."""


def text(words: str) -> str:
    """The words on one line, shown as they are written. One that GitHub would make a link of is set as code."""
    shown = (code(word) if _LINKED.search(word) else _MARKUP.sub(r"\\\g<0>", word) for word in _line(words).split(" "))
    return _STARTS_A_BLOCK.sub(r"\1\\\2", " ".join(shown))


def code(words: str) -> str:
    """The words on one line, as a code span. Empty if they are."""
    line = _line(words)
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    padding = " " if "`" in line else ""
    return f"{fence}{padding}{line}{padding}{fence}" if line else ""


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table, with no line break at its end. Its cells are Markdown: pass names through `text` or `code` first."""
    return "\n".join([_row(header), "|---" * len(header) + "|", *map(_row, rows)])


def _row(cells: Sequence[str]) -> str:
    # A pipe ends a cell even inside a code span.
    return "| " + " | ".join(_line(cell).replace("|", r"\|") for cell in cells) + " |"


def _line(words: str) -> str:
    return _UNSEEN.sub(" ", words).strip()
