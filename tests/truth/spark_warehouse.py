"""Takes a story's steps with real Spark and its OpenLineage listener. It runs in Spark's own environment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

from tests.truth.recording import Action, BadRow
from tests.truth.spark_checks import check, dataset_id
from tests.truth.story import Step, Story, Table, first_rows, new_row

_LISTENER = Path(__file__).parents[2] / ".tools" / "openlineage"
_COLUMNS = "id int, region string, amount int, trail string"
_SCHEMA = pa.schema({"id": pa.int32(), "region": pa.string(), "amount": pa.int32(), "trail": pa.string()})


@contextmanager
def warehouses(folder: Path):
    """Yields a function that gives a story an empty lake."""
    os.chdir(folder)
    (jar,) = _LISTENER.glob("*.jar")
    events = folder / "events.jsonl"
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.driver.extraClassPath": str(jar),
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.sql.codegen.wholeStage": "false",  # compiling takes longer than these few rows
        "spark.sql.shuffle.partitions": "1",
        "spark.extraListeners": "io.openlineage.spark.agent.OpenLineageSparkListener",
        "spark.openlineage.namespace": "shop",
        "spark.openlineage.transport.type": "file",
        "spark.openlineage.transport.location": str(events),
    }
    with SparkSession.builder.master("local[1]").appName("nightly").config(map=settings).getOrCreate() as spark:
        yield lambda story: SparkWarehouse(story, spark, folder / story.name / "lake", events)


class SparkWarehouse:
    def __init__(self, story: Story, spark: SparkSession, lake: Path, events: Path) -> None:
        self._story, self._spark, self._lake, self._events = story, spark, lake, events
        in_some_job = {name for table in story.tables if table.parents for name in (table.name, *table.parents)}
        self.ids = {name: dataset_id(lake / name) for name in sorted(in_some_job)}
        self._landed = {table.name: first_rows() for table in story.tables if not table.parents}
        self._newest_region = "eu"
        spark.sql("drop database if exists shop cascade")
        spark.sql(f"create database shop location '{lake}'")
        self._take_events()  # those of the story before

    def take(self, step: Step, number: int, files: Path) -> list[Action]:
        verb, *names = step.command.split()
        files.mkdir()
        actions = [action for name in self._landed if number == 1 for action in self._land(self._story[name])]
        for table in map(self._story.__getitem__, names):
            if verb == "check":
                report = files / f"{table.name}.json"
                actions += check(table, self._read(table), self._lake / table.name, self._story.reports, report)
            elif verb in ("write", "write-folder", "overwrite"):
                actions.append(self._build(table, verb))
            else:
                actions += self._change(table, verb, number)
        if events := self._take_events():
            (files / "events.jsonl").write_bytes(events)
        if not any(files.iterdir()):
            files.rmdir()
        return actions

    def bad_rows(self) -> Iterator[tuple[str, list[BadRow]]]:
        for table in self._story.tables:
            if (self._lake / table.name).exists():
                rows = self._stored(table)
                yield table.name, sorted({BadRow(row["amount"], row["trail"]) for row in rows if row["amount"] < 0})

    def _change(self, table: Table, verb: str, number: int) -> list[Action]:
        rows = self._landed[table.name]
        if verb == "mend":
            rows[:] = [(id, region, abs(amount)) for id, region, amount in rows]
        else:
            rows.append(new_row(number, bad={"load": False, "spoil": True}[verb]))
            self._newest_region = rows[-1][1]
        return self._land(table)

    def _land(self, table: Table) -> list[Action]:
        rows = [(*row, table.name) for row in self._landed[table.name]]
        if table.kind == "feed":
            values = ", ".join(map(repr, rows))
            self._save(table, self._spark.sql(f"values {values} as t(id, region, amount, trail)"), "overwrite")
            return [Action(table.name, "rebuilt")]
        (self._lake / table.name).mkdir(parents=True, exist_ok=True)
        columns = [list(column) for column in zip(*rows, strict=True)]
        pq.write_table(pa.table(columns, schema=_SCHEMA), self._lake / table.name / "rows.parquet")
        return []

    def _build(self, table: Table, verb: str) -> Action:
        in_full = verb == "overwrite" or table.kind == "table"
        parents = {name: self._read(self._story[name]) for name in table.parents}
        rows = self._spark.sql(table.query(lambda name: f"{{{name}}}"), **parents)
        if in_full:
            self._save(table, rows, "overwrite")
        elif table.kind == "append":
            newest = max((row["id"] for row in self._stored(table)), default=0)
            self._save(table, rows.where(f"id > {newest}"), "append")
        else:
            self._overwrite_partition(table, rows.where(f"region = '{self._newest_region}'"), verb)
        return Action(table.name, "rebuilt" if in_full else "added")

    def _save(self, table: Table, rows: DataFrame, mode: str) -> None:
        writer = rows.write.mode(mode)
        if table.kind == "partitioned":
            writer = writer.partitionBy("region")
        if self._story.in_catalog:
            writer.saveAsTable(f"shop.{table.name}")
        else:
            writer.parquet(str(self._lake / table.name))

    def _overwrite_partition(self, table: Table, rows: DataFrame, verb: str) -> None:
        if verb == "write-folder":
            rows.drop("region").write.parquet(f"{self._lake / table.name}/region={self._newest_region}", "overwrite")
        elif self._story.in_catalog:
            partition = f"shop.{table.name} partition (region = '{self._newest_region}')"
            self._spark.sql(f"insert overwrite {partition} select id, amount, trail from {{rows}}", rows=rows)
        else:
            writer = rows.write.mode("overwrite").option("partitionOverwriteMode", "dynamic")
            writer.partitionBy("region").parquet(str(self._lake / table.name))

    def _read(self, table: Table) -> DataFrame:
        if self._story.in_catalog and table.kind != "source":
            return self._spark.table(f"shop.{table.name}")
        return self._spark.read.schema(_COLUMNS).parquet(str(self._lake / table.name))

    def _stored(self, table: Table) -> list[dict]:
        """Read without Spark, so that looking leaves no event."""
        files = (self._lake / table.name).rglob("*.parquet")
        return [row for file in files for row in pq.ParquetFile(file).read().to_pylist()]

    def _take_events(self) -> bytes:
        self._spark.sparkContext._jsc.sc().listenerBus().waitUntilEmpty(120_000)
        self._events.touch()
        events = self._events.read_bytes()
        self._events.write_bytes(b"")
        return events
