"""Opens whatever was given as a source."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from ge_actions.profiling import duck
from ge_actions.profiling.tables import Table


@contextmanager
def open_table(
    source: Any, table: str | None, dataset: str, decimal_mark: str | None, progress: Callable[[str], None]
) -> Iterator[Table]:
    if type(source).__name__ == "DuckDBPyConnection":
        yield duck.table(source, table or dataset, duck.SQL.quote(table or dataset))
        return
    with closing(duck.connect()) as connection:
        if isinstance(source, (str, os.PathLike)):
            yield duck.table(connection, str(source), duck.SQL.literal(str(source)))
        else:
            connection.register("frame", source)
            yield duck.table(connection, "the DataFrame", "frame")
