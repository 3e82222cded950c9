import os
import subprocess

import pytest

from tests.batches import anomalies
from tests.definitions import history
from tests.free_profiles import numbers, on_earlier_days
from tests.test_docs import ROOT

pytestmark = pytest.mark.services


def test_the_gates_work_in_spark_and_only_trusted_data_is_written(world, server, tmp_path):
    world.edges("a.bad > b.below")
    python = str(ROOT / ".venv-spark/bin/python")
    environment = os.environ | {"PYSPARK_PYTHON": python, "SPARK_LOCAL_IP": "127.0.0.1"}
    command = [python, "-m", "tests.integration.spark_job", tmp_path]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["a.bad held by a.bad", "b.below held by a.bad"], done.stderr[-4000:]
    assert [file.read_text() for file in tmp_path.glob("*/part-*")] == ["1\n2\n"]
    assert [(one.rows_failed, one.rows_checked) for one in world.show("a.bad").checks] == [(1, 2)]

    # The listener's events of two overwrites, the second with half the rows and without a column.
    events = (tmp_path / "overwrites.jsonl").read_text()
    first_write = events[: events.index("\n", events.index('"COMPLETE"')) + 1]
    world.now = None
    world.ingest("".join(on_earlier_days(first_write)) + events)
    assert numbers(world, "rows", "orders")["rows written"][-2:] == [2_000, 1_000]
    assert {found[1:] for found in anomalies(world)} == {("rows", None), ("schema", "amount")}
    assert [one.description for one in history(world, f"file/{tmp_path}/lake/orders").changes] == ["amount was removed"]

    # Statements, and then a DataFrame, for which the listener sends the SQL of one of those.
    world.ingest((tmp_path / "events.jsonl").read_text())
    net, paid, frame = (f"file/{tmp_path}/{name}" for name in ("warehouse/net", "warehouse/paid", "lake/frame"))
    assert [one.columns for one in history(world, net).changes] == [("*",), ("gross",)]
    assert history(world, paid).copies["amount"] == (net, "gross", True)
    assert (history(world, frame).copies, [*history(world, frame).known_since]) == (
        {"key": (paid, "id", False)},
        ["schema"],
    )
