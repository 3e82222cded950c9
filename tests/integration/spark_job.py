"""Runs in Spark's own environment, with the service at QSS_URL."""

import sys
from pathlib import Path

import great_expectations.expectations as gxe
from pyspark.sql import SparkSession

from ge_actions import Hold
from ge_actions.spark import write_if_trusted
from tests.ge_actions.gate_cases import CASES

folder = Path(sys.argv[1])
settings = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.extraClassPath": str(Path(__file__).parents[2] / ".tools" / "openlineage" / "*"),
    "spark.openlineage.transport.type": "file",
    "spark.openlineage.transport.location": str(folder / "events.jsonl"),
    "spark.ui.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",  # compiling takes longer than these few rows
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.warehouse.dir": str(folder / "warehouse"),
}
spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()


def load(frame):
    """Spark would take pandas' missing text for the word NaN."""
    texts = {name: frame[name].astype(object).where(frame[name].notna(), None) for name in frame.select_dtypes("str")}
    return spark.createDataFrame(frame.assign(**texts))


for case in CASES:
    case(load)

filled = [gxe.ExpectColumnValuesToNotBeNull(column="id", meta={"gating": True})]
for dataset, ids in (("a.bad", [1, None]), ("a.good", [1, 2]), ("b.below", [1, 2])):
    frame = spark.createDataFrame([(one,) for one in ids], "id int")
    try:
        write_if_trusted(frame, filled, dataset, lambda rows: rows.write.csv(str(folder / dataset)))  # noqa: B023
    except Hold as hold:
        print(dataset, "held by", hold.answer["reasons"][0]["cause"])

# The listener joins only now, since it would slow every query above.
context = spark.sparkContext._jsc.sc()
context.addSparkListener(spark._jvm.io.openlineage.spark.agent.OpenLineageSparkListener(context.conf()))
for rows, columns in ((2_000, ["id", "id * 2 as amount"]), (1_000, ["id"])):
    spark.range(rows).selectExpr(*columns).write.mode("overwrite").parquet(str(folder / "lake" / "orders"))
    context.listenerBus().waitUntilEmpty()

(folder / "events.jsonl").rename(folder / "overwrites.jsonl")
spark.sql("create table net using parquet as select id, 0.0d as gross from range(1)")
spark.sql("create table paid using parquet as select id, gross as amount from net")
for day, rate in ((1, 1.19), (2, 1.19), (3, 119)):
    spark.sql(f"insert overwrite net select id, amount * {rate} from paid where '2026-01-0{day}' > '2025'")
spark.table("paid").selectExpr("id as key", "-amount as amount").write.parquet(str(folder / "lake" / "frame"))
context.listenerBus().waitUntilEmpty()
