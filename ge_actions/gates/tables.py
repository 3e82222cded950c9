"""The few things that the gates ask of data, answered where it lives: in pandas, in a database, or in Spark."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from functools import cached_property, reduce
from operator import or_
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from great_expectations.compatibility.pyspark import functions as spark
from great_expectations.compatibility.sqlalchemy import sqlalchemy as sql
from great_expectations.data_context.data_context.context_factory import project_manager

from ge_actions.gates.cells import hashable
from ge_actions.gates.files import plain_name, read_with_padding
from ge_actions.values import Unreadable

REASON = "quarantine_reason"
SHARED_KEY, MISSING_KEY = "shares its key with a different row", "its key is missing"

Row = tuple[Any, ...]


class Table(ABC):
    data: Any
    padded: Mapping[str, set[str]] = {}
    """For a text file, by column: the cells that were trimmed or made null on reading, as the file has them."""

    @property
    @abstractmethod
    def columns(self) -> list[str]: ...

    @abstractmethod
    def tally(self, by: Sequence[str], day: str | None = None, summed: str | None = None) -> list[Row]:
        """Each distinct combination, then its rows; for `summed`, also its values' count, sum, minimum and maximum.

        The column `day` may come without its time of day.
        """

    @abstractmethod
    def frame(self, columns: Sequence[str]) -> Any:
        """In memory."""

    @abstractmethod
    def with_reasons(self, key: Sequence[str]) -> Table:
        """Its distinct rows, with REASON set on those that the key does not identify."""

    @abstractmethod
    def split(self) -> tuple[Any, Any]:
        """The rows that have no REASON, without that column, and those that have."""

    def adds_exactly(self, column: str) -> bool:
        """Whether `tally` can be asked to sum it."""
        return False

    def find(self, name: str) -> str:
        fits = [name] if name in self.columns else [one for one in self.columns if plain_name(one) == plain_name(name)]
        if len(fits) != 1:
            raise Unreadable(f"there is no column {name!r} among {', '.join(map(str, self.columns[:30]))}")
        return fits[0]

    def count(self) -> int:
        return sum(rows for (rows,) in self.tally([]))


def open_table(
    source: Any, columns: Sequence[str] = (), encoding: str | None = None, multiline: Sequence[str] | None = None
) -> Table:
    """From a DataFrame, a file that has these columns, a GX batch, or a GX asset by name."""
    if isinstance(source, Table):
        return source
    if isinstance(source, (str, Path)):
        return PandasTable(*read_with_padding(source, columns, encoding, multiline))
    if isinstance(source, dict):
        asset = project_manager.get_datasources()[source["data_source"]].get_asset(source["asset"])
        source = asset.get_batch(asset.build_batch_request())
    if hasattr(type(source), "batch_definition"):
        engine = source.data.execution_engine
        engine.load_batch_data(source.id, source.data)
        return batch_table(engine, source.id)
    if isinstance(source, pd.DataFrame):
        return PandasTable(source)
    if hasattr(type(source), "sparkSession"):
        return SparkTable(source)
    raise TypeError(f"a {type(source).__name__} is not a DataFrame, a file, a GX batch or the name of a GX asset")


def batch_table(engine: Any, batch_id: str | None) -> Table:
    records = engine.get_domain_records({"batch_id": batch_id})
    return SqlTable(engine, records) if hasattr(engine, "get_connection") else open_table(records)


def values_of(series: Any) -> list[Any]:
    """Python's own, with None for every kind of null."""
    return [None if is_null else value for value, is_null in zip(series.tolist(), series.isna().tolist())]


def groupable(series: Any) -> Any:
    """The column in a form that pandas can group by, which lists, structs and bytearrays are not."""
    if series.dtype.kind != "O" or pd.api.types.infer_dtype(series) in ("string", "integer", "categorical"):
        return series
    return pd.Series(list(map(hashable, values_of(series))), series.index, dtype=object, name=series.name)


class PandasTable(Table):
    def __init__(self, frame: Any, padded: Mapping[str, set[str]] = {}) -> None:
        self.data, self.padded = frame, padded

    @property
    def columns(self) -> list[str]:
        return list(self.data.columns)

    def tally(self, by: Sequence[str], day: str | None = None, summed: str | None = None) -> list[Row]:
        series = (groupable(self.data[name]) for name in by)
        values = [values_of(one.dt.date if one.name == day and one.dtype.kind == "M" else one) for one in series]
        return [(*group, rows) for group, rows in Counter(zip(*values)).items()] if by else [(len(self.data),)]

    def frame(self, columns: Sequence[str]) -> Any:
        return self.data[list(columns)]

    def with_reasons(self, key: Sequence[str]) -> Table:
        alike = pd.DataFrame({at: groupable(column).array for at, (_, column) in enumerate(self.data.items())})
        is_first = ~alike.duplicated().to_numpy() if len(alike) else np.ones(len(self.data), dtype=bool)
        distinct = self.data[is_first]
        reasons = pd.Series([None] * len(distinct), distinct.index, dtype=object)
        if key:
            keys = alike.loc[is_first, list(map(self.columns.index, key))]
            reasons[keys.duplicated(keep=False).to_numpy()] = SHARED_KEY
            reasons[keys.isna().any(axis=1).to_numpy()] = MISSING_KEY
        return PandasTable(distinct.assign(**{REASON: reasons}))

    def split(self) -> tuple[Any, Any]:
        fine = self.data[REASON].isna().to_numpy()
        return self.data[fine].drop(columns=REASON), self.data[~fine]


class SqlTable(Table):
    def __init__(self, engine: Any, selectable: Any) -> None:
        self._engine, self.data = engine, selectable
        self._from = selectable.subquery() if isinstance(selectable, sql.sql.expression.SelectBase) else selectable

    @cached_property
    def columns(self) -> list[str]:
        with self._engine.get_connection() as connection:
            return list(connection.execute(self._select(sql.text("*")).where(sql.false())).keys())

    def tally(self, by: Sequence[str], day: str | None = None, summed: str | None = None) -> list[Row]:
        is_timestamp = day is not None and isinstance(self._sample(day), datetime)
        keys = [
            sql.cast(sql.column(name), sql.Date) if name == day and is_timestamp else sql.column(name) for name in by
        ]
        measures = [sql.func.count()]
        if summed:
            value = sql.column(summed)
            value = sql.cast(value, sql.Numeric(38, 10)) if isinstance(self._sample(summed), float) else value
            measures += [function(value) for function in (sql.func.count, sql.func.sum, sql.func.min, sql.func.max)]
        return self._fetch(self._select(*keys, *measures).group_by(*keys))

    def adds_exactly(self, column: str) -> bool:
        has_decimals = self._engine.dialect_name != "sqlite"
        return has_decimals and type(self._sample(column)) in (int, float, Decimal)

    def frame(self, columns: Sequence[str]) -> Any:
        # As objects: pandas would turn integers with a null among them into floats, and lose digits.
        return pd.DataFrame(self._fetch(self._select(*map(sql.column, columns))), columns=list(columns), dtype=object)

    def with_reasons(self, key: Sequence[str]) -> Table:
        distinct = self._select(*map(sql.column, self.columns)).distinct().subquery()
        keys = [distinct.c[name] for name in key]
        missing = sql.or_(sql.false(), *(one.is_(None) for one in keys))
        reason = sql.case((missing, MISSING_KEY), (sql.func.count().over(partition_by=keys) > 1, SHARED_KEY))
        return SqlTable(self._engine, sql.select(distinct, (reason if key else sql.null()).label(REASON)))

    def split(self) -> tuple[Any, Any]:
        fine, own = sql.column(REASON).is_(None), [sql.column(name) for name in self.columns if name != REASON]
        return self._select(*own).where(fine), self._select(*own, sql.column(REASON)).where(~fine)

    def _sample(self, column: str) -> Any:
        rows = self._fetch(self._select(sql.column(column)).where(sql.column(column).isnot(None)).limit(1))
        return rows[0][0] if rows else None

    def _select(self, *columns: Any) -> Any:
        return sql.select(*columns).select_from(self._from)

    def _fetch(self, query: Any) -> list[Row]:
        with self._engine.get_connection() as connection:
            return [tuple(row) for row in connection.execute(query)]


class SparkTable(Table):
    def __init__(self, frame: Any) -> None:
        self.data, self._types = frame, dict(frame.dtypes)

    @property
    def columns(self) -> list[str]:
        return list(self.data.columns)

    def tally(self, by: Sequence[str], day: str | None = None, summed: str | None = None) -> list[Row]:
        is_timestamp = self._types.get(day, "").startswith("timestamp")
        keys = [spark.to_date(_column(name)) if name == day and is_timestamp else _column(name) for name in by]
        measures = [spark.count(spark.lit(1))]
        if summed:
            value = _column(summed)
            value = value if self._types[summed].startswith("decimal") else value.cast("decimal(38,10)")
            measures += [function(value) for function in (spark.count, spark.sum, spark.min, spark.max)]
        return [tuple(row) for row in self.data.groupBy(*keys).agg(*measures).collect()]

    def adds_exactly(self, column: str) -> bool:
        return bool(self._types[column].startswith(("tinyint", "smallint", "int", "bigint", "double", "decimal")))

    def frame(self, columns: Sequence[str]) -> Any:
        rows = self.data.select(*map(_column, columns)).collect()
        frame = pd.DataFrame(rows, columns=list(columns), dtype=object)
        # Spark widens a float as it hands it over, and its 0.1 would no longer be the 0.1 of a file.
        return frame.astype({name: "float32" for name in columns if self._types[name] == "float"})

    def with_reasons(self, key: Sequence[str]) -> Table:
        from pyspark.sql import Window

        reason = spark.lit(None).cast("string")
        if keys := [_column(name) for name in key]:
            shared = spark.count(spark.lit(1)).over(Window.partitionBy(*keys)) > 1
            reason = spark.when(reduce(or_, (one.isNull() for one in keys)), MISSING_KEY).when(shared, SHARED_KEY)
        return SparkTable(self.data.distinct().withColumn(REASON, reason))

    def split(self) -> tuple[Any, Any]:
        fine = _column(REASON).isNull()
        return self.data.where(fine).drop(REASON), self.data.where(~fine)


def _column(name: str) -> Any:
    return spark.col(f"`{name.replace('`', '``')}`")
