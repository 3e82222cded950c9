"""Run small jobs on SQLite, and report each to OPENLINEAGE_URL: python jobs.py rates check positions report"""

import os
import sqlite3
import sys
from datetime import UTC, datetime

from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.facet_v2 import data_quality_assertions_dataset as quality
from openlineage.client.facet_v2 import lifecycle_state_change_dataset as lifecycle
from openlineage.client.uuid import generate_new_uuid

RATES, POSITIONS, REPORT = "reference.fx_rates", "risk.positions", "reporting.report"
BUILDS = {
    "rates": ([], RATES, f"select 'USD' as currency, {float(os.environ.get('RATE', 1.1))} as rate"),
    "positions": ([RATES], POSITIONS, f'select currency, 1000 * rate as eur from "{RATES}"'),
    "report": ([POSITIONS], REPORT, f'select sum(eur) as total from "{POSITIONS}"'),
}
client, db = OpenLineageClient(), sqlite3.connect("bank.db")


def emit(state, job, run, **datasets):
    now = datetime.now(UTC).isoformat()
    client.emit(RunEvent(eventType=state, eventTime=now, job=Job("tutorial", job), run=run, **datasets))


def build(inputs, output, query):
    db.executescript(f'drop table if exists "{output}"; create table "{output}" as {query}')
    overwrite = lifecycle.LifecycleStateChangeDatasetFacet(lifecycle.LifecycleStateChange.OVERWRITE)
    return {
        "inputs": [InputDataset("bank", name) for name in inputs],
        "outputs": [OutputDataset("bank", output, facets={"lifecycleStateChange": overwrite})],
    }


def check():
    [(lowest,)] = db.execute(f'select min(rate) from "{RATES}"')
    assertion = quality.Assertion("rate_is_positive", success=lowest > 0, column="rate", severity="error")
    facets = {"dataQualityAssertions": quality.DataQualityAssertionsDatasetFacet([assertion])}
    return {"inputs": [InputDataset("bank", RATES, inputFacets=facets)]}


for job in sys.argv[1:]:
    run = Run(str(generate_new_uuid()))
    emit(RunState.START, job, run)
    emit(RunState.COMPLETE, job, run, **(check() if job == "check" else build(*BUILDS[job])))
