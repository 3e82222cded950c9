"""The columns of each table before and after the change. SQL is parsed only when a question needs it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache

from qss.model.columns import ColumnMap
from qss.model.definitions import Outline
from qss.sources.dbt.diff.binding import UNKNOWN, Binding, Shape, parsed
from qss.sources.dbt.diff.code import Code
from qss.sources.dbt.diff.sides import Side
from qss.sources.dbt.diff.spelling import recased
from qss.sources.sql import read_sql
from qss.sources.sql.outlines import outline_sql

_OF_A_SNAPSHOT = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")
_TREES_KEPT = 256

SQL_FOR_VALUES = 1_000_000
"""The characters of SQL that are parsed to tell which values change. Past it, all of a model's count as changed. The
search for removed columns has no such limit."""


class Columns:
    def __init__(self, old: Side, new: Side, code: Code) -> None:
        self._old, self._new, self._code = old, new, code
        self._shapes: dict[tuple[Side, str], Shape] = {}
        self._starred: dict[tuple[Side, str], frozenset[str]] = {}
        self._left = SQL_FOR_VALUES
        self._parsed = lru_cache(_TREES_KEPT)(parsed)

    def of(self, side: Side, id_: str) -> Shape:
        """A table's columns. It is open on its own id if they cannot be told."""
        waiting = [id_]  # a loop, since a chain of `select *` can be longer than Python's stack
        while (side, id_) not in self._shapes:
            starred = self.starred(side, last := waiting[-1])
            if unknown := [one for one in starred if (side, one) not in self._shapes and one not in waiting]:
                waiting.append(unknown[0])
            else:
                self._shapes[side, waiting.pop()] = self._shape(side, last)
        return self._shapes[side, id_]

    def starred(self, side: Side, id_: str) -> frozenset[str]:
        """The inputs whose columns a model hands on with a star."""
        if (side, id_) not in self._starred:
            binding = self.bind(side, id_, {})
            self._starred[side, id_] = frozenset(side.nodes.keys() & binding.result.open if binding else ())
        return self._starred[side, id_]

    def bind(self, side: Side, id_: str, inputs: Mapping[str, Shape], checks_names: bool = False) -> Binding | None:
        """None if a node's SQL is not known, or cannot be parsed."""

        def shape_of(name: str) -> Shape:
            table = self._code.ids.get(name, name)
            return inputs.get(table) or Shape.of(table)

        sql = self._sql(side, id_)
        tree = self._parsed(sql, side.adapter) if sql else None
        return Binding(tree, shape_of, checks_names) if tree else None

    @property
    def is_out_of_budget(self) -> bool:
        return self._left < 0

    def affords(self, id_: str) -> bool:
        """Whether a model's SQL may still be parsed for its values. Asking spends its length."""
        self._left -= len(self._sql(self._new, id_) or "") if self._left >= 0 else 0
        return self._left >= 0

    def outlines(self, id_: str) -> tuple[Outline, Outline]:
        starred = self.starred(self._old, id_) | self.starred(self._new, id_)
        before, after = (
            outline_sql(self._sql(side, id_) or "", side.adapter, self._code.ids.get, self._listed(side, starred))
            for side in (self._old, self._new)
        )
        return before, after

    def maps(self, id_: str) -> dict[str, ColumnMap] | None:
        """A model's complete column maps after the change, by input."""
        side, node = self._new, self._new.nodes[id_]
        if not (sql := self._sql(side, id_)) or node.config.row_hooks or self._code.asks_warehouse(id_):
            return None
        reading = read_sql(sql, side.adapter)
        if reading is None and (listed := self._listed(side, node.parents if "*" in sql else ())):
            reading = read_sql(sql, side.adapter, listed.get)
        return reading and {self._code.ids.get(name, name): one for name, one in reading.maps.items() if one.complete}

    def recased(self, id_: str) -> set[str]:
        """The columns that a table keeps, but spells in another case."""
        sides = self._old, self._new
        old, new = (side.nodes[id_].raw_code for side in sides)
        if self._new.nodes[id_].resource_type == "seed":
            old, new = (",".join(self._seed_columns(side, id_) or ()) for side in sides)
        if old == new or not (names := recased(old, new, self._new.adapter)):
            return set()
        return names.intersection(*(self.of(side, id_).columns for side in sides))

    def _listed(self, side: Side, ids: Iterable[str]) -> dict[str, list[str]]:
        shapes = {id_: self.of(side, id_) for id_ in ids if id_ in side.nodes}
        return {self._code.name_of(id_): [*shape.columns] for id_, shape in shapes.items() if not shape.open}

    def _sql(self, side: Side, id_: str) -> str | None:
        if side.nodes[id_].is_input or side.nodes[id_].resource_type == "seed":
            return None
        sql = self._code.sql(id_)
        return sql.old if side is self._old else sql.new

    def _shape(self, side: Side, id_: str) -> Shape:
        node, details = side.nodes[id_], side.details(id_)
        known = {one: self._shapes[side, one] for one in self.starred(side, id_) if (side, one) in self._shapes}
        shape = binding.result if (binding := self.bind(side, id_, known)) else Shape.of(id_)
        if node.resource_type == "seed" and (header := self._seed_columns(side, id_)):
            return Shape(tuple(name.lower() for name in header))
        if shape.open and details.is_enforced:
            return Shape(tuple(details.declared))
        columns = (*shape.columns, *(_OF_A_SNAPSHOT if node.resource_type == "snapshot" else ()))
        unlisted = frozenset(id_ if table == UNKNOWN else table for table in shape.open)
        return replace(shape, columns=tuple(dict.fromkeys(columns)), open=unlisted)

    def _seed_columns(self, side: Side, id_: str) -> list[str] | None:
        """Either checkout has the file of a seed that did not change."""
        same = (one for one in (self._new, self._old) if id_ in one.nodes)
        headers = (one.seed_columns(id_) for one in same if one.nodes[id_].checksum == side.nodes[id_].checksum)
        return next(filter(None, headers), None)


def named_in(text: str, names: Iterable[str]) -> set[str]:
    """Those of the names that stand in the text as words."""
    text = text.lower()
    return {name for name in names if name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)}
