"""Which dbt models are held, and how they are named to dbt."""

import pytest

from qss.documents import operations as op
from qss.model.errors import NotFound
from qss.sources.dbt.nodes import read_nodes
from qss.sources.dbt.selectors import shortened
from tests.artifacts import Project, data_test, manifest, model, node


def held(world, **query):
    return [one.selector for one in world.call(op.DBT_HELD, **query).models]


@pytest.fixture
def dbt(world):
    project = Project(
        world,
        model("orders", "table", "raw"),
        model("customers", "table", "raw"),
        model("revenue", "table", "orders"),
        model("board", "view", "revenue"),
        node("exposure.p.dashboard", "model.p.board"),
        data_test("known_customer", "orders", "customers", kind="relationships"),
        data_test("has_revenue", "customers", "revenue", kind="relationships"),
    )
    project("build", "orders:success customers:success known_customer:pass revenue:success board:success")
    return project


def test_the_held_models_are_those_that_the_gate_holds(world, dbt):
    assert world.call(op.DBT_HELD).any_critical is False
    dbt("test", "known_customer:fail")

    answer = world.call(op.DBT_HELD)

    by_the_gate = [name for name in ("board", "customers", "orders", "revenue") if world.holds(inputs_of=name)]
    assert [one.selector for one in answer.models] == by_the_gate == ["board", "revenue"]
    assert [(one.code, one.cause) for one in answer.reasons] == [("blocked", "db.main.orders")]
    assert answer.skipped_tests == ["has_revenue"]


def test_a_release_or_a_domain_that_does_not_enforce_frees_its_models(world, dbt):
    dbt("test", "known_customer:fail")
    world.policy("domains: {bi: {datasets: [db.main.board], enforce: false}}")
    assert held(world) == ["revenue"]
    world.score()
    world.call(op.RELEASE, id="orders", consumer="db", duration="1h", reason="known")
    assert held(world) == []


def test_holds_are_recorded_only_when_that_is_asked_for(world, dbt):
    dbt("test", "known_customer:fail")
    held(world)
    assert world.call(op.HOLDS).total == 0
    held(world, record=True)
    assert sorted(hold.datasets[0] for hold in world.call(op.HOLDS).items) == ["db.main.board", "db.main.revenue"]
    dbt("test", "known_customer:pass")
    world.score()
    assert world.call(op.HOLDS).total == 0


def test_a_failure_in_one_project_holds_another_and_spares_its_namesakes(world, dbt):
    source = node("source.q.shop.orders", name="orders")
    reader, namesake = node("model.q.forecast", "source.q.shop.orders"), node("model.q.revenue", schema="q")
    world.ingest(manifest(source, namesake, reader), source="q-prod")
    dbt("test", "known_customer:fail")

    assert held(world, project="q") == held(world, source="q-prod") == ["forecast"]
    assert held(world) == ["package:p,board", "package:p,revenue", "package:q,forecast"]
    assert world.call(op.DBT_HELD, project="new").projects == []
    with pytest.raises(NotFound, match="no dbt project is stored as 'q-prd'; there is dbt:p and dbt:q-prod"):
        held(world, source="q-prd")


def test_a_model_stands_for_those_below_it_only_if_all_of_them_are_meant():
    models = [model("a"), model("b", "table", "a"), model("free", "table", "a"), model("through", "ephemeral", "b")]
    models += [model("c", "table", "through"), model("odd"), model("d", "table", "odd"), data_test("t", "c")]
    selectors = {f"model.p.{name}": name for name in ("a", "b", "c", "d", "gone")} | {"model.p.odd": "path:odd.sql"}

    short = shortened(read_nodes(manifest(*models), "", []).nodes, selectors)

    assert sorted(short) == ["a", "b+", "d+", "gone", "path:odd.sql"]
