"""Column maps: which of an output's columns each column of an input feeds."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from pydantic_core import from_json

WHOLE = "*"
"""Stands for all of a dataset's columns. A filter, join or grouping column feeds this."""

_QUOTES = re.compile(r"""["'`\[\]]""")
_PLAIN_NAME = re.compile(r"[\w$#@ -]+")


class ColumnMap(NamedTuple):
    """The column lineage of one edge: which output columns each input column feeds."""

    feeds: dict[str, list[str]]
    complete: bool
    """Whether the map covers filters, joins and grouping too. Only a complete map can stop a failure propagating."""


Maps = dict[str, ColumnMap]
"""A job's column maps, by input dataset."""


@lru_cache(maxsize=65_536)
def column_key(name: str) -> str:
    """A column's name without case and quoting. A nested field gives its column, and an expression gives WHOLE."""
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
    """Merge the maps of several jobs or queries on one edge. If any has no map, the result is incomplete."""
    every = list(maps)
    pairs = ((source, to) for one in every if one for source, targets in one.feeds.items() for to in targets)
    return column_map(pairs, bool(every) and all(one and one.complete for one in every))


def packed(maps: Mapping[str, ColumnMap]) -> str | None:
    """Serialise column maps as text for the store. It is parsed only when a column fails."""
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
    """Parse packed maps into (complete, input columns, output columns) by input. A comma ends each name."""
    return from_json(text) if text else {}


def unpacked(text: str | None) -> Maps:
    return {
        name: column_map(zip(sources.split(",")[:-1], targets.split(",")[:-1], strict=True), complete)
        for name, (complete, sources, targets) in as_stored(text).items()
    }
