"""The quick ways to the database agree with SQLAlchemy's own."""

from contextlib import suppress
from datetime import timedelta, timezone

import pytest
from sqlalchemy import bindparam, select

from qss.store.bulk import MANY_ROWS, upsert
from qss.store.prepared import Prepared, among
from qss.store.tables import builds
from tests.world import START

ODD_NAMES = ["it's", 'a "b"', "back\\slash", "{a,b}", "NULL", "%s :x ?", "größe 🙂", "12"]


def build(dataset, **fields):
    in_tokyo = START.astimezone(timezone(timedelta(hours=9))).replace(microsecond=7)
    usual = {"run": "r", "started_at": in_tokyo, "finished_at": START, "kind": "copy", "partitions": None}
    return {"dataset": dataset, **usual, "revision": 2**40, **fields}


@pytest.mark.parametrize("others", [0, MANY_ROWS])
def test_upsert_stores_the_last_row_of_each_key(world, others):
    rows = [build(name, partitions=[name, "\0"]) for name in ODD_NAMES] + [build(f"t{n}") for n in range(others + 1)]
    with world.service.store.write() as db:
        upsert(db, builds, [build("12", kind="void")])
        upsert(db, builds, [build("t0", kind="void"), *rows])
    with world.service.store.read() as db:
        stored = db.execute(select(*(builds.c[name] for name in rows[0])))
        assert {row.dataset: row._asdict() for row in stored} == {row["dataset"]: row for row in rows}
        assert len(db.execute(select(builds).where(builds.c.partitions.is_(None))).all()) == others + 1


@pytest.mark.parametrize("names", [[], ODD_NAMES[:1], ODD_NAMES[1:]])
def test_a_prepared_statement_finds_and_converts_the_same_rows(world, names):
    query = select(builds).where(builds.c.started_at > bindparam("since"), builds.c.kind == "copy").order_by("dataset")
    with world.service.store.write() as db:
        upsert(db, builds, [build(name, partitions=[name]) for name in ODD_NAMES])
        expected = db.execute(query.where(builds.c.dataset.in_(names)), {"since": START}).all()
        found = Prepared(query.where(among(builds.c.dataset, "names"))).rows(db, names=names, since=START)
    assert list(map(tuple, found)) == list(map(tuple, expected))
    assert len(found) == len(names)


def test_a_prepared_write_is_undone_with_its_transaction(world):
    with suppress(ZeroDivisionError), world.service.store.write(locking=False) as db:
        upsert(db, builds, [build("a")])
        raise ZeroDivisionError
    with world.service.store.read() as db:
        assert not db.execute(select(builds)).all()
