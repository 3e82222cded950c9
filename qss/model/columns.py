"""Column maps: which of an output's columns each column of an input feeds."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from pydantic_core import from_json

WHOLE = "*"
"""All of a dataset: what a filter, join or grouping column feeds."""

_QUOTES = re.compile(r"""["'`\[\]]""")
_PLAIN_NAME = re.compile(r"[\w$#@ -]+")


class ColumnMap(NamedTuple):
    """Of one edge."""

    feeds: dict[str, list[str]]
    complete: bool
    """It is known to cover filters, joins and grouping. Only then does it keep anything from crossing."""


Maps = dict[str, ColumnMap]
"""A job's, by input."""


def column_key(name: str) -> str:
    """Without case and quoting. A nested field goes by its column, and an expression could mean any."""
    column = _QUOTES.sub("", name).partition(".")[0].strip().casefold()
    return (
        column
        if _PLAIN_NAME.fullmatch(column) and _PLAIN_NAME.fullmatch(_QUOTES.sub("", name).replace(".", ""))
        else WHOLE
    )


def column_map(pairs: Iterable[tuple[str, str]], complete: bool) -> ColumnMap:
    feeds = defaultdict(set)
    for source, target in pairs:
        feeds[column_key(source)].add(column_key(target))
    ordered = {source: [WHOLE] if WHOLE in targets else sorted(targets) for source, targets in sorted(feeds.items())}
    return ColumnMap(ordered, complete and WHOLE not in feeds)


def merged(maps: Iterable[ColumnMap | None]) -> ColumnMap:
    """Of several jobs or queries on one edge. One that has none could read anything."""
    every = list(maps)
    pairs = ((source, to) for one in every if one for source, targets in one.feeds.items() for to in targets)
    return column_map(pairs, bool(every) and all(one and one.complete for one in every))


def packed(maps: Mapping[str, ColumnMap]) -> str | None:
    """As text, which a mesh in which no column fails never has to parse."""
    known = {}
    for name, one in maps.items():
        pairs = [(source, target) for source, targets in one.feeds.items() for target in targets]
        if pairs or one.complete:
            known[name] = (
                one.complete,
                "".join(f"{pair[0]}," for pair in pairs),
                "".join(f"{pair[1]}," for pair in pairs),
            )
    return json.dumps(known, sort_keys=True, separators=(",", ":")) if known else None


def as_stored(text: str | None) -> dict[str, tuple[bool, str, str]]:
    """By input: whether its map is complete, its columns, and what each feeds. A comma ends each name."""
    return from_json(text) if text else {}


def unpacked(text: str | None) -> Maps:
    return {
        name: column_map(zip(sources.split(",")[:-1], targets.split(",")[:-1], strict=True), complete)
        for name, (complete, sources, targets) in as_stored(text).items()
    }
