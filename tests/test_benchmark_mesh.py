"""The benchmarks write their mesh straight into the tables, so it must equal what ingest would have stored."""

import json
from datetime import timedelta

import pytest
from sqlalchemy import select

from benchmarks.mesh import documents
from benchmarks.mesh.history import DOMAINS, History, id_of
from benchmarks.mesh.load import load
from qss.documents import operations as op
from qss.store import tables
from qss.store.database import revisions
from tests.world import World


def ingest(world, some):
    world.ingest("\n".join(map(json.dumps, some)))


def rows(world, table, *names):
    columns = [table.c[name] for name in names] or [one for one in table.c if one.name != "revision"]
    with world.service.store.read() as db:
        return sorted(db.execute(select(*columns)).all(), key=lambda row: row[:2])


def structure(world):
    with world.service.store.read() as db:
        return revisions(db).structure_key


@pytest.mark.services
def test_the_loaded_mesh_is_the_one_that_ingest_builds(world, stores):
    history = History(96, world.service.clock(), failure_every=24)
    every = [history.table(number) for number in range(history.size)]
    runs = [(table, run) for table in every for run in history.runs(table)]
    world.policy(json.dumps(documents.policy()))
    ingest(world, (documents.event(table, f"run-{run.number}", run.finished_at) for table, run in runs))
    ingest(world, (documents.result(one.name, run.checked_at, run.failing_check) for one, run in runs if one.checked))
    for table in every:
        batches = documents.batches(history.runs(table)[-1].checked_at, table.anomaly)
        world.call(op.PROFILE, dataset=id_of(table.name), batches=batches)

    with stores.new() as url:
        loaded = World(url)
        load(loaded.service.store, history)
        for table, *names in (
            (tables.datasets,),
            (tables.facets,),
            (tables.jobs,),
            (tables.jobs_by_output,),
            (tables.result_names,),
            (tables.builds, "dataset", "finished_at", "started_at", "kind"),
            (tables.results, "dataset", "time", "needed", "spotless", "unsettled", "checks"),
        ):
            assert rows(loaded, table, *names) == rows(world, table, *names)

        assert loaded.score().changed == world.score().changed == history.size
        assert loaded.listed() == world.listed()
        anomalies = loaded.call(op.ANOMALIES).items
        assert anomalies == world.call(op.ANOMALIES).items
        assert {one.dataset for one in anomalies} == {id_of(table.name) for table in every if table.anomaly} != set()
        assert {one.domain for one in rows(loaded, tables.scores)} == set(DOMAINS)
        jobs = [id_of(table.name) for table in every if table.inputs]
        answers = [loaded.gate(inputs_of=job) for job in jobs]
        assert answers == [world.gate(inputs_of=job) for job in jobs]
        causes = {reason.cause for answer in answers for reason in answer.reasons}
        assert {table.fate for table in every if id_of(table.name) in causes} == {"open", "recovering"}

        before, later = structure(loaded), history.now - timedelta(minutes=1)
        ingest(loaded, (documents.event(table, "another", later) for table in every))
        assert structure(loaded) == before
        loaded.service.store.close()
