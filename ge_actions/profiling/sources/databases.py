"""A database that is open for reading, and how a table is found in it by name."""

from __future__ import annotations

import difflib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ge_actions.errors import CannotProfile
from ge_actions.profiling.tables import Table, listed

_NAME_PART = re.compile(r'"((?:[^"]|"")*)"|`([^`]*)`|([^.]+)')


class Listed(NamedTuple):
    """A table or view in the catalog."""

    parts: tuple[str, ...]
    """Database, schema and name, as far as the database has them."""
    is_default: bool = True
    """Whether a query finds it by its name alone."""

    @property
    def names(self) -> list[str]:
        return [".".join(self.parts[start:]) for start in range(len(self.parts))]


class Database(ABC):
    name = "the database"

    @abstractmethod
    def list_tables(self) -> Sequence[Listed]: ...

    @abstractmethod
    def open(self, parts: Sequence[str], name: str) -> Table:
        """A table that the catalog lists. Messages call it `name`."""

    @cached_property
    def _tables(self) -> Sequence[Listed]:
        return self.list_tables()

    def table(self, name: str) -> Table:
        """The table `[[database.]schema.]name`. Only names from the catalog get into a query."""
        found = self._find(name) or self._find(_unquoted(name))
        if not found:
            raise CannotProfile(f"{self.name} has no table {name!r}; {self._offer(name)}")
        return self.open(found.parts, f"table {name!r}")

    def table_of(self, dataset: str) -> Table:
        """The table that a dataset's id names, less its namespace, its cluster, or leading parts that are no schema."""
        for name in self._endings(dataset):
            if self._find(name):
                table = self.table(name)
                if name != dataset:
                    table.notices.append(f"Measured table {name!r}. For another, give --table.")
                return table
        raise CannotProfile(f"{self.name} has no table {dataset!r}, so name one with --table; {self._offer(dataset)}")

    def _endings(self, dataset: str) -> Iterator[str]:
        yield dataset
        schemas = {part.casefold() for table in self._tables for part in table.parts[-2:-1]}
        parts = _unquoted(dataset.rpartition("/")[2].partition("@")[0]).split(".")
        for start, part in enumerate(parts):
            yield ".".join(parts[start:])
            if part.casefold() in schemas:
                return

    def _find(self, name: str) -> Listed | None:
        fits = [table for table in self._tables if name in table.names]
        fits = fits or [table for table in self._tables if name.casefold() in map(str.casefold, table.names)]
        fits = [table for table in fits if table.is_default] or fits
        if len(fits) > 1:
            raise CannotProfile(f"{name!r} fits several tables: {listed([table.names[0] for table in fits])}")
        return fits[0] if fits else None

    def _offer(self, name: str) -> str:
        known = sorted(".".join(table.parts[-1 if table.is_default else -2 :]) for table in self._tables)
        near = difflib.get_close_matches(name, known)
        return f"the nearest: {listed(near)}" if near else f"it has {listed(known)}"


def _unquoted(name: str) -> str:
    return ".".join(quoted.replace('""', '"') + ticked + bare for quoted, ticked, bare in _NAME_PART.findall(name))
