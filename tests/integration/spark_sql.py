"""Runs in Spark's environment. Answers each line of SQL with its columns and rows, or its error, all as JSON."""

import json
import logging
import os
import sys

os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}

from pyspark.sql import SparkSession

SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    # Compiling a query takes longer than running it on a dozen rows.
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
}

logging.disable()
spark = SparkSession.builder.master("local[1]").config(map=SETTINGS).getOrCreate()
for line in sys.stdin:
    try:
        frame = spark.sql(json.loads(line))
        answer = [frame.columns, frame.collect() if frame.columns else []]
    except Exception as error:
        answer = str(error)[:500]
    print(json.dumps(answer, default=str), flush=True)
spark.stop()
