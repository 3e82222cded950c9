"""A faithful copy reconciles, whichever tool made it, and an altered one does not."""

import json
import os
import subprocess
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest
import sqlalchemy

from ge_actions import gates

ROOT = Path(__file__).parents[2]
BIG = 2**60 + 1
TWICE = [datetime(2026, 10, 25, 2, 30, fold=fold, tzinfo=ZoneInfo("Europe/Berlin")) for fold in (0, 1)]
NANOS = pd.Timestamp("2026-01-05 01:02:03.123456789")
FOREVER = datetime(9999, 12, 31, 23, tzinfo=timezone(timedelta(hours=-5)))

# By SQL type: a value, and its nearest neighbour.
COLUMNS = {
    "text": ("AB  ", "AC  "),
    "bigint": (BIG, BIG + 1),
    "float8": (0.1 + 0.2, 0.3),
    "real": (np.float32(0.1), np.float32(0.10000001)),
    "numeric(30,4)": (Decimal("12345678901234567.89"), Decimal("12345678901234567.88")),
    "bool": (True, False),
    "date": (date(2026, 1, 5), date(2026, 1, 6)),
    "time": (time(1, 2, 3, 5000), time(1, 2, 3)),
    "timestamp": (NANOS.floor("us"), NANOS.ceil("us")),
    "bytea": (b"\x00\xffa'", b"\x00\xfea'"),
    "uuid": (UUID(int=BIG), UUID(int=1)),
    "bigint[]": ([BIG, None], [BIG + 1, None]),
    "text[]": (["a", "b, 'c\"", "1", "NULL", None], ["a", "b, 'c\"", "1", None, None]),
    "float8[][]": ([[1.5], [0.1]], [[1.5, 0.1]]),
}


def table(*values, dtype=object):
    return pd.DataFrame({"id": range(len(values)), "v": pd.Series(values, dtype=dtype)})


def counts(producer, consumer, **terms):
    return gates.reconcile(producer, consumer, **terms or {"key": ["id"]}).counts


def assert_faithful(copy, value, neighbour):
    assert counts(table(value, None), copy) == counts(copy, table(value, None)) == counts(copy, copy) == {}
    assert counts(table(neighbour, None), copy) == {"altered": 1}
    assert counts(table(None, value), copy) == {"altered": 2}


def for_a_driver(value):
    return value.item() if isinstance(value, np.generic) else value


@pytest.fixture(scope="module")
def duck():
    with duckdb.connect() as db:
        yield db


@pytest.mark.parametrize(
    ("kind", "value", "neighbour"),
    [
        *((kind, *values) for kind, values in COLUMNS.items()),
        ("struct(a int, b date[])", {"a": None, "b": [date(2026, 1, 5)]}, {"a": 0, "b": [date(2026, 1, 5)]}),
    ],
)
def test_through_duckdb(duck, tmp_path, kind, value, neighbour):
    duck.execute(f"create or replace table t(id int, v {kind})")
    duck.execute("insert into t values (0, ?), (1, null)", [for_a_driver(value)])
    duck.execute(f"copy t to '{tmp_path}/t.csv'")
    assert_faithful(tmp_path / "t.csv", value, neighbour)
    if "numeric" not in kind:  # it becomes a float, which has fewer digits
        assert_faithful(duck.sql("from t").df(), value, neighbour)


@pytest.mark.parametrize("kind", ["text", "float8", "bool", "date", "time", "timestamp", "bytea"])
def test_through_sqlite_and_pandas_csv(tmp_path, kind):
    sent = table(COLUMNS[kind][0], None).infer_objects()
    sent.to_csv(tmp_path / "t.csv", index=False)
    assert_faithful(tmp_path / "t.csv", *COLUMNS[kind])
    with sqlalchemy.create_engine("sqlite://").connect() as db:
        sent.to_sql("t", db, index=False)
        assert_faithful(pd.read_sql("select * from t", db), *COLUMNS[kind])


@pytest.mark.services
def test_through_postgresql(postgres, tmp_path):
    document = {"b": [1.5, None], "a": {"day": date(2026, 1, 5)}}
    more = {"timestamptz": TWICE, "interval": (timedelta(1, 2), timedelta(1)), "jsonb": (document, {"b": [1.5, None]})}
    with psycopg.connect(postgres.url("postgres"), options="-c timezone=Europe/Berlin") as db:
        for kind, (value, neighbour) in (COLUMNS | more).items():
            written = json.dumps(value, default=str) if kind == "jsonb" else for_a_driver(value)
            db.execute(f"drop table if exists t; create temporary table t(id int, v {kind})")
            db.execute("insert into t values (0, %s), (1, null)", [written])
            assert_faithful(table(*(v for (v,) in db.execute("select v from t order by id"))), value, neighbour)
            with db.cursor().copy("copy t to stdout csv header") as lines:
                (tmp_path / "t.csv").write_bytes(b"".join(lines))
            assert_faithful(tmp_path / "t.csv", value, neighbour)


THROUGH_PARQUET = """
import pandas as pd, pyarrow as pa, pyarrow.parquet as pq
from ge_actions import gates

sent = {"id": [0, 1], "big": [2**60 + 1, None], "list": [[2**60 + 1, None], []], "struct": [{"a": [1]}, {"b": "x"}]}
maps = [{"a": 1, "b": 2}, {}]
pq.write_table(pa.table(sent | {"map": pa.array(maps, pa.map_(pa.string(), pa.int8()))}), "t.parquet")
sent = pd.DataFrame(sent | {"map": maps}, dtype=object)
for copy in ("t.parquet", pd.read_parquet("t.parquet", dtype_backend="pyarrow"), pd.read_parquet("t.parquet")):
    print([name for name in sent if gates.reconcile(sent, copy, key=["id"], columns=[name]).counts])
"""


@pytest.mark.services
def test_through_parquet_where_only_pandas_own_floats_lose_digits(tmp_path):
    with_pyarrow = [ROOT / ".venv-spark/bin/python", "-c", THROUGH_PARQUET]
    said = subprocess.check_output(with_pyarrow, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)}, text=True)
    assert said.splitlines() == ["[]", "[]", "['big', 'list']"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (np.array([]), np.array([])),
        (np.array([1.0, np.nan]), [1, None]),
        (np.array([[1, 2]]), [(1, 2)]),
        (np.array([0.1], "float32"), [0.1]),
        (np.array(["2026-01-05"], "datetime64[ns]"), [date(2026, 1, 5)]),
        ({"a": 1, "b": 2}, [("b", 2), ("a", 1)]),
        ({1: [0.1], 2: Decimal("1.50")}, '{"2": "1.5", "1": [0.1]}'),
        *((value, repr(value)) for value in (["a", None], {"it's\n": [(-1e-07, True), (b"\xff",), {}], 2: []})),
        (b"a", memoryview(b"a")),
        *((None, null) for null in (np.nan, pd.NaT, pd.NA, Decimal("NaN"))),
        (0.1, Decimal("0.100")),
        (0.1, "0.10000000000000001"),
        (2.0**60, 2**60),
        (np.inf, "Infinity"),
        (1e-300, "1e-300"),
        (TWICE[1], "2026-10-25T01:30:00Z"),
        (TWICE[1], pd.Timestamp("2026-10-25 01:30")),
        (NANOS, NANOS.ceil("us").to_pydatetime()),
        (FOREVER, str(FOREVER)),
    ],
)
def test_one_value_in_two_types_is_the_same(one, other):
    assert counts(table(one), table(other)) == counts(table(other), table(one)) == {}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *((np.array([4, 5]), other) for other in (np.array([5, 4]), [4], [4, 5, None], ["4", "5"], "[4, 5", None)),
        *(([], other) for other in (None, "", [[]], [None])),
        (np.array([4]), 4),
        (np.array([4, 4]), np.array([4])),
        (np.zeros(2_000), np.eye(1, 2_000, 1_000)[0]),
        ({"a": True}, {"a": 1}),
        ({"a": []}, {"a": {}}),
        ({"a": 1}, {"a": 1, "b": 0}),
        ({"a": 1}, [("a", 2), ("a", 1)]),
        ([(1, 2), (3, 4)], [(3, 4), (1, 2)]),
        (BIG, float(BIG)),
        (Decimal("12345678901234567.89"), 12345678901234567.89),
        (0.123456789, np.float32(0.123456789)),
        (0.125, Decimal("0.13")),
        *((np.float32(123456790), whole) for whole in (123456790, "123456790")),
        (np.inf, "1e999"),
        (0, "1e-999"),
        ([1.5], "[1e-99999999999]"),
        (timedelta(minutes=1), "P1M"),
        (timedelta(microseconds=5), "5000"),
        (FOREVER, FOREVER.replace(tzinfo=None)),
        (np.inf, -np.inf),
        (0, None),
        ("", None),
        ("AB", "AB "),
        (*TWICE,),
        (NANOS, NANOS + pd.Timedelta(1)),
        (NANOS, str(NANOS + pd.Timedelta(1))),
        (NANOS, NANOS.floor("ms").to_pydatetime()),
        (date(2026, 1, 5), NANOS),
    ],
)
def test_whatever_was_lost_or_changed_is_altered(one, other):
    assert counts(table(one), table(other)) == counts(table(other), table(one)) == {"altered": 1}


@pytest.mark.parametrize(("value", "text"), [([2], "[1+1+1]"), ([2], "[][][]"), (b"a", "b'a'.a.a")])
def test_an_expression_never_reaches_pythons_parser(monkeypatch, value, text):
    monkeypatch.setattr("ast.literal_eval", pytest.fail)
    assert counts(table(value), table(text)) == {"altered": 1}


def test_a_columns_type_hides_no_change():
    assert counts(table(BIG, None, dtype="Int64"), table(BIG, None)) == {}
    assert counts(table(BIG, None, dtype="Int64"), table(BIG, None, dtype="float64")) == {"altered": 1}
    assert counts(table(0.1, 0.2, dtype="Float32"), table(0.1, 0.3, dtype="float64")) == {"altered": 1}
    assert counts(table(BIG, 1, dtype="Int64"), table(BIG + 1, 1, dtype="int64")) == {"altered": 1}
    assert counts(table(BIG, 1, dtype="uint64"), table(BIG + 1, 1, dtype="int64")) == {"altered": 1}
    assert counts(table(0.1, None, 1, dtype="Float64"), table(0.1, None, 2, dtype="float64")) == {"altered": 1}
    zoned = table(*TWICE, None, dtype="datetime64[us, Europe/Berlin]")
    in_utc = table(*["2026-10-25 00:30:00.000000001"] * 2, None, dtype="datetime64[ns]")
    assert counts(zoned, in_utc) == {"altered": 1}
    for dtype in ("string", "category"):
        assert counts(table("a", "b", None, dtype=dtype), table("a", "b ", pd.NA)) == {"altered": 1}
    assert counts(table("a"), table("a  "), key=["id"], types={"v": "text"}) == {}


def test_the_spaces_that_fill_up_a_char_column_are_no_change(tmp_path):
    (file := tmp_path / "p.csv").write_text("id,v\n0,AB\n1,C\n2,\n")
    for sent in (file, table("AB", "C", "", dtype="string")):
        for terms in ({"key": ["id"]}, {"key": ["v"]}, {"by": ["v"]}):
            assert counts(sent, table("AB  ", "C   ", "    "), **terms) == {}
        assert counts(sent, table(" AB ", "D   ", "    ")) == {"altered": 2}


@pytest.mark.parametrize(
    ("held", "altered"),
    [(["", "AB  ", " C"], 0), ([None, "AB", "C"], 0), ([" ", "AB ", "C "], 3), (["", "AB  ", None], 1)],
)
def test_a_files_cell_may_be_held_as_written_or_trimmed(tmp_path, held, altered):
    (file := tmp_path / "p.csv").write_text('id,v\n0,""\n1,"AB  "\n2, C\n')
    assert counts(file, table(*held)).get("altered", 0) == altered
    for terms in ({"key": ["v"]}, {"by": ["v"]}):
        assert counts(file, table(*held), **terms).get("missing", 0) == altered


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([np.array([1]), np.array([1, 2])], [[1], [1, 2]]),
        ([{"a": 1}, {"a": 2}], [{"a": 1}, {"a": 2}]),
        ([bytearray(b"a"), bytearray(b"b")], [b"a", b"b"]),
        (TWICE, TWICE),
        ([FOREVER, TWICE[0]], [FOREVER, TWICE[0]]),
        ([date(2026, 1, 5), date(2026, 1, 6)], [20260105, 20260106]),
        (TWICE, ["2026-10-25 00:30Z", "2026-10-25 01:30Z"]),
        ([Decimal(10**37), Decimal(10**37 + 1)], [str(10**37), str(10**37 + 1)]),
    ],
)
def test_any_value_can_be_a_key(ours, theirs):
    for terms in ({"key": ["v"]}, {"by": ["v"]}):
        assert counts(table(*ours), table(*theirs), **terms) == {}
        assert counts(table(*ours), table(theirs[0]), **terms) == {"missing": 1}
    rows = table(*ours, ours[0]).assign(id=0)
    assert gates.screen(rows, ["v"]).counts == gates.Counts(3, passed=2, collapsed=1, quarantined=0)


def test_a_key_of_one_type_on_both_sides_is_reported_as_it_is():
    days = [date(2026, 1, 5), date(2026, 1, 6)]
    found = gates.reconcile(table(*days), table(days[0]), by=["v"])
    assert list(found.to_send_again["v"]) == days[1:]
