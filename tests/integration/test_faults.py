"""Processes die and servers restart in mid-work. Nothing that was acknowledged is lost, and no alert is missing."""

import signal
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import psycopg
import pytest
import requests

from ge_actions.kafka import KafkaSender
from qss.documents import operations as op
from qss.service import core
from qss.service.mesh import saving
from qss.service.producers.ingest import store
from qss.simulator.meshes import name_of, random_mesh
from qss.store import tables
from tests.integration.company import kill
from tests.integration.test_workers import stored
from tests.servers import Postgres, eventually
from tests.service.test_saved_mesh import freshly_built, new_process, parts
from tests.world import World, checks

pytestmark = pytest.mark.services

DATASETS = 400


@pytest.fixture(scope="module")
def postgres():
    with Postgres(durable=True) as server:
        yield server


class Pipelines(threading.Thread):
    """Reports a failure on one new dataset after another, by turns over HTTP and Kafka, and notes the acknowledged."""

    def __init__(self, url, sender, topic):
        super().__init__(daemon=True)
        self.acknowledged, self.done = [], threading.Event()
        self._url, self._sender, self._topic = url, sender, topic

    def run(self):
        for number in range(100_000):
            result = {"dataset": f"a.t{number}", "time": datetime.now(UTC).isoformat(), "checks": checks("pF")}
            with suppress(requests.RequestException):
                if number % 2:
                    self._sender.send_result(self._topic, result)
                else:
                    requests.post(f"{self._url}/results", json=result, timeout=30).raise_for_status()
                self.acknowledged.append(result["dataset"])
            if self.done.wait(0.05):
                return


def holder(world):
    with world.service.store.read() as db:
        return db.execute(tables.scoring.select()).one().holder


def test_kill_everything_in_turn(company, postgres, redis, kafka, topic, hooks, monkeypatch):
    monkeypatch.setenv("QSS_LEASE", "2s")
    world = company.world
    world.policy(f"domains: {{a: {{notify: [{hooks.route()}]}}}}")
    world.edges(*(f"a.t{number} > b.t{number % 7}" for number in range(DATASETS)))
    api, worker, consumer = company.serve(), company.start("worker"), company.start("consume")
    pipelines = Pipelines(api.url, KafkaSender(kafka.address, 10), topic)
    pipelines.start()

    def work_goes_on():
        """Until a result that came by each way, after this moment, has been scored."""
        sent = len(pipelines.acknowledged)

        def ways():
            return {int(name[3:]) % 2 for name in pipelines.acknowledged[sent:] if scored.get(name) == 0}

        while (scored := stored(world)) is not None and ways() != {0, 1}:
            assert time.monotonic() < deadline
            time.sleep(0.2)

    deadline = time.monotonic() + 180
    work_goes_on()
    # The worker dies between sending an alert and marking it, with the receiver never having had it.
    hooks.answer = lambda victim=worker: (kill(victim), 503)[1]
    eventually(lambda: worker.poll() is not None)
    hooks.answer = lambda: 204
    worker = company.start("worker")
    work_goes_on()
    eventually(lambda: holder(world))  # and now in the middle of a run
    kill(worker)
    kill(api)
    kill(consumer)
    company.serve(api.port), company.start("worker"), company.start("worker"), company.start("consume")
    work_goes_on()
    for server in (postgres, redis):
        server.stop()
        time.sleep(1)
        server.start()
        work_goes_on()
    pipelines.done.set()
    pipelines.join()

    acknowledged = set(pipelines.acknowledged)
    eventually(lambda: acknowledged <= {name for name, trust in world.trust().items() if trust == 0}, 60)
    eventually(lambda: stored(world) == World(world.url).trust())
    told = []

    def owners_told():
        told.extend(hooks.take())
        return {change["dataset"] for alert in told for change in alert["changes"] if change["change"] == "opened"}

    eventually(lambda: acknowledged <= owners_told(), 60)
    assert len({alert["id"] for alert in told}) == len(owners_told())  # a repeat has the same id


def test_of_two_scorers_at_once_one_does_the_work(company):
    store(company.world.service, random_mesh(3_000, datetime.now(UTC)))
    scorers = [company.start("score") for _ in range(2)]
    assert [scorer.wait() for scorer in scorers] == [0, 0]
    assert sorted(scorer.log.read_text().split(", ")[1].split()[0] for scorer in scorers) == ["0", "3,000"]
    assert stored(company.world) == company.world.trust()


def test_a_scorer_that_froze_past_its_lease_stores_nothing(company):
    world = company.world
    store(world.service, random_mesh(10_000, datetime.now(UTC)))
    frozen = company.start("score", QSS_LEASE="1s")
    eventually(lambda: holder(world))
    frozen.send_signal(signal.SIGSTOP)
    assert world.score().changed == 10_000
    frozen.send_signal(signal.SIGCONT)
    assert frozen.wait() == 1
    assert "lost its lease" in frozen.log.read_text()
    assert world.call(op.HISTORY, id="table_0000001", kind="score").total == 1


@contextmanager
def stalled_at(world, table):
    """Whoever adds to this table is kept waiting, before its commit. Gives a way to ask whether anybody is."""
    with psycopg.connect(world.url, autocommit=True) as db:
        db.execute("SELECT pg_advisory_lock(1)")
        db.execute(
            "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql"
            " AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END'"
        )
        db.execute(f"CREATE TRIGGER stall AFTER INSERT ON {table} EXECUTE FUNCTION stall()")
        yield lambda: db.execute("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted").fetchone()
        db.execute("SELECT pg_advisory_unlock(1)")
        db.execute("DROP FUNCTION stall CASCADE")


def test_kill_a_scorer_as_it_stores_scores_queues_alerts_and_saves_the_mesh(company, hooks, monkeypatch):
    monkeypatch.setenv("QSS_LEASE", "1s")
    world, acknowledged = company.world, set()
    world.policy(f"domains: {{a: {{notify: [{hooks.route()}]}}}}")
    store(world.service, random_mesh(saving.SMALLEST, datetime.now(UTC)))
    world.score()
    monkeypatch.setattr(core, "build_snapshot", lambda *_: pytest.fail("the saved mesh was of no use"))

    for table in ("score_history", "outbox", "saved_mesh"):
        world.edges(f"a.{table} > {name_of(saving.SMALLEST - 1)}")
        world.result(f"a.{table}", "pF")
        acknowledged.add(f"a.{table}")
        scores_before, mesh_before = stored(world), parts(world)
        with stalled_at(world, table) as is_waiting:
            scorer = company.start("score")
            eventually(is_waiting)
            kill(scorer)
        process, fresh = new_process(world), freshly_built(world)
        assert process.listed() == fresh.listed()
        assert process.held(*acknowledged) == acknowledged
        assert parts(world) == mesh_before
        # The run is stored whole or not at all, and before the mesh is saved.
        assert stored(world) == (fresh.trust() if table == "saved_mesh" else scores_before)

    world.result("a.outbox", "pP")
    assert company.start("score").wait() == 0
    assert parts(world) != mesh_before
    assert stored(world) == freshly_built(world).trust() == new_process(world).trust()
    assert new_process(world).held(*acknowledged) == acknowledged - {"a.outbox"}
    told = [change["dataset"] for alert in hooks.take() for change in alert["changes"] if change["change"] == "opened"]
    assert sorted(told) == sorted(acknowledged)
