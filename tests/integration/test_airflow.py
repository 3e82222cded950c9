import os
import sqlite3
import subprocess
from contextlib import closing

import pytest

from qss.documents import operations as op
from tests.servers import eventually
from tests.test_docs import ROOT

pytestmark = pytest.mark.services

OLDER_SPELLING = ("from airflow.sdk import DAG, task", "from airflow import DAG\nfrom airflow.decorators import task")


@pytest.mark.parametrize("version", ["3", "2"])
def test_the_example_dag_waits_without_a_worker_and_fails_on_a_hold(world, server, tmp_path, version):
    world.edges("aml.screening > reporting.report")
    world.result("aml.screening", "F")
    world.result("reporting.report", "F")
    token = world.call(op.CREATE_TOKEN, name="airflow", role="reader").token
    dag = (ROOT / "examples/airflow_dag.py").read_text().replace('"output", ', '"output", conn_id="qss", ')
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/report.py").write_text(
        dag if version == "3" else dag.replace(*OLDER_SPELLING).replace('"@daily"', "None")
    )
    environment = os.environ | {
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__USAGE_DATA_COLLECTION__ENABLED": "false",
        "AIRFLOW_CONN_QSS": server.replace("://", f"://:{token}@"),
        "QSS_TOKEN": token,
    }
    airflow, log = ROOT / f".venv-airflow{version}/bin/airflow", tmp_path / "log"

    def query(statement):
        with closing(sqlite3.connect(tmp_path / "airflow.db", timeout=60)) as db:
            return db.execute(statement).fetchall()

    subprocess.run([airflow, "db", "migrate"], env=environment, check=True, capture_output=True)
    with (
        log.open("w") as out,
        subprocess.Popen([airflow, "dags", "test", "report"], env=environment, stdout=out, stderr=out) as run,
    ):
        try:
            eventually(lambda: run.poll() is not None or query("SELECT * FROM task_reschedule"), 180)
            assert query("SELECT state FROM task_instance WHERE task_id = 'build'") == [(None,)], log.read_text()[
                -4000:
            ]
            world.result("aml.screening", "P")
            run.wait(180)
        finally:
            run.kill()
    states = dict(query("SELECT task_id, state FROM task_instance"))
    assert states == {"inputs": "success", "build": "success", "output": "failed", "publish": "upstream_failed"}
    assert "reporting.report is blocked" in log.read_text()
