"""The phrases, and the lines of policy, that several findings share."""

import json
from collections.abc import Iterable

MAX_OF_A_KIND = 200
MAX_SUGGESTED = 50  # finding the nearest names reads every id


def alias(dataset: str, names: Iterable[str]) -> str:
    return f"defaults:\n  aliases:\n    {quoted(dataset)}: [{', '.join(map(quoted, names))}]"


def quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def nearest(ids: list[str]) -> str:
    return f"; nearest: {some(ids)}" if ids else ""


def some(names: Iterable[str]) -> str:
    names = list(names)
    if len(names) > 5:
        return f"{', '.join(names[:5])} and {len(names) - 5} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
