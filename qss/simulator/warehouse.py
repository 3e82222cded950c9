"""Build tables in DuckDB, and validate them as their teams would: a GX checkpoint with our action."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import duckdb

from ge_actions.profiling.measuring import measure
from qss.model.records import Edge
from qss.simulator.tables import Expect, Table


def expectations_of(expected: Iterable[Expect]) -> list[Any]:
    from great_expectations.expectations.registry import get_expectation_impl

    return [
        get_expectation_impl(one.type)(**one.arguments, meta={"gating": one.gating, "dimension": one.dimension})
        for one in expected
    ]


class Warehouse:
    def __init__(self, tables: Sequence[Table]) -> None:
        self._tables = tables
        self._db = duckdb.connect()
        self._checkpoints: dict[str, Any] = {}

    @property
    def edges(self) -> list[Edge]:
        """Read from the SQL, so that they cannot differ from what was built."""
        names = {table.name for table in self._tables}
        return [
            Edge(name, table.name)
            for table in self._tables
            for name in sorted(names.intersection(re.findall(r"\w+\.\w+", table.sql)))
        ]

    def build(self, faults: Mapping[str, str], only: Collection[str] | None = None) -> Iterator[Table]:
        """Build each table in turn, and yield it. `faults` holds SQL to run on a table once it is built."""
        for table in (one for one in self._tables if only is None or one.name in only):
            self._db.execute(f"CREATE SCHEMA IF NOT EXISTS {table.name.partition('.')[0]}")
            self._db.execute(f"CREATE OR REPLACE TABLE {table.name} AS {table.sql}")
            if table.name in faults:
                self._db.execute(faults[table.name])
            yield table

    def validate(self, table: Table, **action_options: Any) -> None:
        if not table.expectations:
            return
        if table.name not in self._checkpoints:
            self._checkpoints[table.name] = self._checkpoint(table, action_options)
        frame = self._db.execute(f"SELECT * FROM {table.name}").df()
        self._checkpoints[table.name].run(batch_parameters={"dataframe": frame})

    def profile(self, table: Table) -> dict[str, Any]:
        """What `qss profile` would send."""
        return measure(self._db, table.name).body

    @cached_property
    def _context(self) -> Any:
        os.environ["GX_ANALYTICS_ENABLED"] = "false"
        import great_expectations as gx
        from great_expectations.data_context.types.base import ProgressBarsConfig

        context = gx.get_context(mode="ephemeral")
        context.variables.progress_bars = ProgressBarsConfig(globally=False)
        return context

    def _checkpoint(self, table: Table, action_options: dict[str, Any]) -> Any:
        context = self._context
        import great_expectations as gx

        from ge_actions import AtlasValidationAction

        expectations = expectations_of(table.expectations)
        suite = context.suites.add(gx.ExpectationSuite(name=f"{table.name}.nightly", expectations=expectations))
        asset = context.data_sources.add_pandas(table.name).add_dataframe_asset(table.name)
        batch = asset.add_batch_definition_whole_dataframe("whole")
        definition = context.validation_definitions.add(
            gx.ValidationDefinition(name=table.name, data=batch, suite=suite)
        )
        action = AtlasValidationAction(name="quality", raise_on_error=True, **action_options)
        return context.checkpoints.add(
            gx.Checkpoint(name=table.name, validation_definitions=[definition], actions=[action])
        )
