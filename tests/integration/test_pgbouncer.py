"""PostgreSQL behind PgBouncer in transaction mode, where no session lasts longer than a transaction."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest
from sqlalchemy import text

from ge_actions import ServiceClient
from qss.documents import operations as op
from qss.service.scheduler.lease import Lease
from qss.store.database import SIDE_WRITERS, Store, revisions
from tests.integration.company import Company, stop, writers_waiting
from tests.servers import PgBouncer, eventually
from tests.world import checks

pytestmark = pytest.mark.services

POOL_SIZE = 10
LEFT_BEHIND = """
    SELECT name FROM pg_prepared_statements
    UNION ALL SELECT name FROM pg_cursors WHERE is_holdable
    UNION ALL SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'
    UNION ALL SELECT relname FROM pg_class WHERE relpersistence = 't'
    UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory'
    UNION ALL SELECT pg_listening_channels()
"""


@pytest.fixture
def pooled(postgres, monkeypatch, tmp_path):
    with PgBouncer(postgres, POOL_SIZE) as bouncer:
        url = bouncer.url(postgres.new_database())
        monkeypatch.setenv("QSS_DATABASE_URL", url)
        company = Company(tmp_path, url)
        yield company
        company.close()


def session_state(url):
    """What each server connection of the pool keeps. A transaction on each at once opens and visits them all."""
    with ExitStack() as stack:
        clients = [stack.enter_context(psycopg.connect(url)) for _ in range(POOL_SIZE)]
        return [name for client in clients for (name,) in client.execute(LEFT_BEHIND)]


def test_from_an_empty_database_to_an_alert_with_more_clients_than_server_connections(pooled, hooks):
    world, tables = pooled.world, [f"a.t{number}" for number in range(60)]
    before = session_state(world.url)
    assert [process.wait() for process in [pooled.start("migrate") for _ in range(2)]] == [0, 0]
    world.policy(f"defaults: {{clear_after: 0s, notify: {hooks.route()}}}")
    world.edges(*(f"{table} > b.report" for table in tables))
    replicas = [pooled.serve() for _ in range(2)]

    def fail_and_ask(number):
        one, other = (ServiceClient(replicas[(number + step) % 2].url) for step in range(2))
        one.send_result({"dataset": tables[number], "checks": checks("F")})
        return other.gate(tables[number])["reasons"][0]["code"]

    with ThreadPoolExecutor(24) as pool:
        codes = list(pool.map(fail_and_ask, range(60)))
    assert codes == [world.gate(tables[0]).reasons[0].code] * 60
    assert len(world.incidents()) == 60
    eventually(lambda: [(one.pending, one.dead) for one in world.call(op.OUTBOX).destinations] == [(0, 0)])
    assert set(hooks.events()) == {"a opened", "b affected"}

    world.ingest([{"dataset": table, "checks": checks("P")} for table in tables])
    assert (world.incidents(), world.holds(inputs_of="b.report")) == ({}, False)
    assert [stop(replica) for replica in replicas] == [0, 0]
    assert "prepared statement" not in "".join(replica.log.read_text() for replica in replicas)
    assert session_state(world.url) == before == []


def test_with_no_pooler_the_server_still_prepares_what_is_run_often(postgres):
    store = Store(postgres.new_database())
    for _ in range(10):
        with store.read() as db:
            revisions(db)
            prepared = db.scalars(text("SELECT statement FROM pg_prepared_statements")).all()
    store.close()
    assert any("structure_revision" in statement for statement in prepared)


def test_decisions_that_wait_for_a_scoring_run_leave_it_a_connection(pooled):
    world, tables = pooled.world, [f"a.t{number}" for number in range(POOL_SIZE * 2)]
    world.ingest([{"dataset": table, "checks": checks("F")} for table in tables])
    with ThreadPoolExecutor(len(tables)) as pool, Lease(world.service) as lease, lease.transaction():
        overrides = [pool.submit(world.call, op.OVERRIDE, id=table, reason="known") for table in tables]
        eventually(lambda: writers_waiting(world) >= SIDE_WRITERS - 1)
        time.sleep(1)  # for any others to join them
        assert writers_waiting(world) == SIDE_WRITERS - 1
        assert world.show("a.t0").blocked
    assert [one.exception() for one in overrides] == [None] * len(tables)
    assert world.held(*tables) == set()
