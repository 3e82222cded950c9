"""Wording helpers for messages."""

import re
from collections.abc import Iterable

from qss.model.limits import MAX_CAUSES

MENTION = re.compile(r"@(?=everyone|here|channel|all\b)")
"""What pings a whole channel of a chat. An alert breaks these up."""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def listed(some: Iterable[str], total: int = 0, most: int = MAX_CAUSES) -> str:
    """`a, b and c`, or `a, b and 7 more`. With the `total`, only the first few need be given."""
    names = list(dict.fromkeys(some))
    if (more := max(total, len(names)) - most) > 1:
        return f"{', '.join(names[:most])} and {more:,} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
