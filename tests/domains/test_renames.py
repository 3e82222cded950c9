"""A rename stays within what its sender may write."""

import pytest

from qss.documents import operations as op
from qss.model.errors import Forbidden
from tests.artifacts import manifest, node, run_results
from tests.domains.teams import POLICY, Producer, dbt, table


def project(name, at):
    model = table(name, checksum={"checksum": "same"})
    return manifest(table("a.kept"), model, node("test.shop.t", model["unique_id"]), table("a.also_kept"), at=at)


@pytest.fixture
def a(world):
    world.policy(POLICY)
    Producer(world, "b").result("b.ledger", "F")
    a = Producer(world, "a")
    a.ingest(project("a.orders", at=-5))
    return a


def test_a_model_cannot_be_renamed_to_another_domains_table(world, a):
    a.ingest(run_results({"test.shop.t": "pass"}, at=-4))
    with pytest.raises(Forbidden):
        a.ingest(project("b.ledger", at=-3), source="shop")
    assert world.holds("b.ledger")
    assert [world.call(op.HISTORY, id=name, kind="result").total for name in ("a.orders", "b.ledger")] == [1, 1]


def test_another_domains_reader_of_the_old_table_stays_held(world, a):
    a.ingest(run_results({"test.shop.t": "fail"}, at=-4))
    Producer(world, "b").ingest(dbt("b.report", ["a.orders"], -4, "theirs", "pass")[0])
    a.ingest(project("a.sales", at=-3))
    assert world.held("a.sales", "b.report") == {"a.sales", "b.report"}
    a.ingest(run_results({"test.shop.t": "pass"}, at=-2))
    assert world.held("a.sales", "b.report") == {"b.report"}
    with pytest.raises(Forbidden):
        Producer(world, "b").result("a.sales", "P")
