"""Shortens an alert until it fits a chat service. It stays one message, so that it arrives whole or not at all."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from qss.alerts.names import inert, short
from qss.model.words import cut
from qss.views.next_steps import ACCEPT, ACKNOWLEDGE, REBUILD, RECOVERY, RELEASE, RERUN

_ADVICE = ("The fault ", ACKNOWLEDGE, ACCEPT, RERUN, REBUILD, RECOVERY, RELEASE)
_NARROWER = range(200, 10, -10)


class Wording(NamedTuple):
    title: str
    body: str


def shortened(whole: Wording, root: str, fits: Callable[[Wording], bool]) -> Wording:
    """The longest wording that fits, or else the link alone. `root` is the dataset that the alert's incident is on."""
    if fits(whole):
        return whole
    *lines, link = whole.body.split("\n")
    return next(filter(fits, _ever_shorter(whole.title, lines, root, link)), Wording("", link))


def _ever_shorter(title: str, lines: list[str], root: str, link: str) -> Iterator[Wording]:
    """Leave out one line after another. When only the first cause is left, cut the ends of its lines."""
    ending = f"Shortened. See {link}"
    kept = dict(enumerate(lines))
    for number in _least_needed_first(lines, _first_cause(lines, root)):
        del kept[number]
        paragraphs = (paragraph.strip("\n") for paragraph in "\n".join(kept.values()).split("\n\n"))
        yield Wording(title, "\n\n".join([*filter(None, paragraphs), ending]))
    for width in _NARROWER:
        cause = [cut(line, width) for line in kept.values() if line]
        yield Wording(cut(title, width), "\n".join([*cause, ending]))
    yield Wording(title, link)  # for a screen that shows only two lines


def _least_needed_first(lines: list[str], cause: range) -> list[int]:
    """The lines that may go: the ends of lists, then other lines from the last, and then what to do and whom to ask."""
    ranks, place_in_list = {}, 0
    for number, line in enumerate(lines):
        if not line.startswith("  "):  # a check's details go just before the check
            place_in_list = place_in_list + 1 if line.startswith("- ") else 0
        if line and number not in cause:
            ranks[number] = (not _is_advice(lines, number, cause), place_in_list, number)
    return sorted(ranks, key=ranks.__getitem__, reverse=True)


def _first_cause(lines: Sequence[str], root: str) -> range:
    """The line of a body that names its first cause, and the next if that names a failed check."""
    name = inert(short(root))
    openings = (f"Cause: {name}, ", f"{name} ", f"The cause, {name}, ", "Cause: ")
    start = next((number for one in openings for number, line in enumerate(lines) if line.startswith(one)), 0)
    return range(
        start, start + 1 + any(line.startswith(("- failed: ", "- anomaly: ")) for line in lines[start + 1 : start + 2])
    )


def _is_advice(lines: Sequence[str], number: int, cause: range) -> bool:
    """Whether a line of a body gives a command to run, or says where the fault began or whom to ask about it."""
    if lines[number].startswith("Ask: "):
        return number > cause.start and not any(line.startswith("Cause: ") for line in lines[cause.stop : number])
    return lines[number].startswith(_ADVICE)
