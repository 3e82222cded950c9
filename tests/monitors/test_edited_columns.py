"""A column is watched more closely in the first batch after its SQL has changed."""

import pytest

from qss.documents import operations as op
from tests.artifacts import Project, model
from tests.batches import anomalies

SQL = "select amount, fee from db.main.raw"


def night(world, sql=SQL, distinct=0.98):
    node = model("stg", "table", "raw") | {"raw_code": sql, "compiled_code": sql, "checksum": {"checksum": sql}}
    Project(world, node)("build", "stg:success", after="1d")
    world.score()
    columns = [{"name": name, "metrics": {"distinct_share": distinct}} for name in ("Amount", "fee")]
    world.call(op.PROFILE, dataset="db.main.stg", batches=[{"rows": 5_000, "columns": columns}])
    return [column for _, _, column in anomalies(world)]


@pytest.fixture
def learned(world):
    for _ in range(8):
        night(world)
    return world


def test_a_small_shift_is_an_anomaly_only_in_the_edited_column_and_only_once(learned):
    edited = SQL.replace("amount", "cast(amount as integer) as amount")
    assert night(learned, edited, distinct=0.6) == ["Amount"]
    assert "before its SQL changed" in learned.call(op.ANOMALIES).items[0].message
    assert night(learned, edited, distinct=0.6) == []


def test_an_edit_that_leaves_the_values_alone_is_none(learned):
    assert night(learned, SQL.replace("amount", "amount + 0 as amount")) == []
