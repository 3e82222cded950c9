import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, func, select

from qss.documents import operations as op
from qss.model.errors import InvalidInput, Unavailable
from qss.store import tables
from qss.store.database import SCHEMA_VERSION, Store
from qss.store.migrations import upgrade
from qss.store.outcomes import scores
from tests.world import World, hours


def test_the_migrations_make_the_tables_that_the_code_uses(world):
    with world.service.store.read() as db:
        context = MigrationContext.configure(db)
        assert context.get_current_revision() == SCHEMA_VERSION
        assert compare_metadata(context, tables.metadata) == []


def test_a_store_from_a_newer_release_is_left_alone(world):
    with world.service.store.write() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InvalidInput, match="newer release"):
        Store(world.url).migrate()


def test_a_file_that_is_no_database_is_a_clear_error(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database, and long enough to have been one's header" * 9)
    with pytest.raises(Unavailable, match=r"notes\.txt: file is not a database"):
        Store(f"sqlite:///{tmp_path}/notes.txt").migrate()


def test_processes_that_start_together_on_no_store_all_succeed(tmp_path):
    processes = []
    for number in range(4):
        (file := tmp_path / f"{number}.csv").write_text(f"upstream,downstream\nsource{number},shared\n")
        processes.append(subprocess.Popen([sys.executable, "-m", "qss", "ingest", file], stdout=subprocess.DEVNULL))
    assert [process.wait() for process in processes] == [0] * 4
    with sqlite3.connect(tmp_path / "qss.db") as db:
        assert db.execute("SELECT count(*) FROM scores").fetchone() == (5,)


def test_a_gate_sees_what_its_own_thread_has_just_written(world):
    world.edges(*(f"t{number} > u{number}" for number in range(6)))

    def flip(number):
        seen = []
        for step in range(10):
            world.result(f"t{number}", "FP"[step % 2], time=hours(step - 20))
            seen.append(world.holds(f"u{number}"))
        return seen

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(flip, range(6))) == [[True, False] * 5] * 6


def test_one_process_sees_what_another_wrote(example):
    assert not example.holds("sales.orders")
    World(example.url).result("sales.orders", "F", time=hours(1 / 60))
    assert example.holds("sales.orders")


def test_a_run_stores_only_the_scores_that_changed(example):
    assert [example.score().changed for _ in range(2)] == [4, 0]
    example.result("aml.screening", "p")
    assert example.score().changed == 1
    history = example.call(op.HISTORY, id="aml.screening", kind="score").items
    assert [entry.trust_score for entry in history] == [73.33, 58.67]
    example.retire("reporting.report")
    example.score()
    with example.service.store.read() as db:
        assert set(scores.stored(db)) == set(example.listed())


def test_scoring_reads_only_the_results_that_still_matter(world):
    for _ in range(20):
        world.result("a", "pf")
    with world.service.store.read() as db:
        assert db.scalar(select(func.count()).where(tables.results.c.needed)) == 1
    assert world.call(op.HISTORY, id="a").total == 20


def test_a_store_from_before_scoring_had_a_lease_opens_whole(tmp_path):
    engine = create_engine(url := f"sqlite:///{tmp_path}/old.db")
    with engine.begin() as db:
        upgrade(db, "0004")
        db.exec_driver_sql("""
            INSERT INTO results (id, dataset, suite, time, received_at, partial, empty_batch, needed, checks) VALUES
            ('r', 'a', 's', '2026-01-05 05:00:00', '2026-01-05 05:00:00', 0, 0, 1, '[["c", [], "passed"]]')
        """)
        db.exec_driver_sql("INSERT INTO result_names VALUES ('a', 1)")
    engine.dispose()
    assert World(url).score().statuses == {"healthy": 1}
