import pytest

from qss.model.errors import Ambiguous, NotFound
from qss.model.records import Dataset, Job

LEDGER = "postgres://db:5432/finance.main.ledger"


@pytest.mark.parametrize("results_first", [True, False])
@pytest.mark.parametrize(
    ("dataset", "name"),
    [
        ("finance.ledger", "FINANCE.Ledger"),
        ("finance.ledger", '"finance"."ledger"'),
        ("finance.ledger", "[finance].`ledger`"),
        ("finance.ledger@prod", "finance.ledger"),
        ("finance.ledger", "finance.ledger@prod"),
        ("finance.ledger", "warehouse.finance.ledger"),
        (LEDGER, "main.ledger"),
        (LEDGER, "LEDGER"),
        ("bigquery/bank.finance.ledger", "finance.ledger"),
        ("Straße.Bücher", "STRASSE.BÜCHER"),
    ],
)
def test_a_result_finds_its_dataset_whichever_came_first(world, dataset, name, results_first):
    steps = [lambda: world.edges(f"{dataset} > report"), lambda: world.result(name, "pf")]
    for step in reversed(steps) if results_first else steps:
        step()
        world.listed()
    assert world.trust() == {dataset: 50, "report": 60}
    assert world.show(name).dataset == dataset


@pytest.mark.parametrize("name", ["hr.ledger", "edger", "finance", "finance.ledger.old"])
def test_other_names_do_not_fit(world, name):
    world.edges("finance.ledger > report")
    with pytest.raises(NotFound):
        world.show(name)


def test_an_exact_match_beats_looser_ones(world):
    world.edges("Orders > orders > sales.orders")
    world.result("orders", "f")
    assert [world.show(name).cqs for name in ("Orders", "orders", "sales.orders")] == [None, 0, None]
    assert world.findings("look_alike_names")[0].datasets == ["Orders", "orders"]


def test_several_fits_are_never_guessed_between(world):
    world.edges("a.orders@prod > a.orders@test")
    with pytest.raises(Ambiguous, match=r"a\.orders@prod, a\.orders@test"):
        world.show("a.orders")


def test_later_lineage_can_make_a_name_ambiguous(world):
    world.edges("eu.orders > x")
    world.result("orders", "p")
    world.edges("us.orders > x")
    assert world.show("eu.orders").cqs is None
    assert world.findings("ambiguous_name")[0].datasets == ["orders", "eu.orders", "us.orders"]


def test_a_pass_under_one_spelling_clears_a_failure_under_another(world):
    world.result("RISK.EXPOSURE", "F")
    world.result("risk.exposure", "P")
    assert world.trust() == {"risk.exposure": 100}


def test_unmatched_results_still_score_and_doctor_gives_the_nearest_name(example):
    example.result("risk.exposures", "pf")
    assert example.trust()["risk.exposures"] == 50
    assert example.findings("unmatched_name")[0].datasets[:2] == ["risk.exposures", "risk.exposure"]


def test_sources_join_when_each_has_just_one_such_name(world):
    world.store(jobs=[Job("atlas", "load", ["raw.x@prod"], ["finance.ledger@prod"])])
    world.store(jobs=[Job("openlineage", "report", ["hive://metastore/FINANCE.ledger"], ["hive://metastore/out.y"])])
    assert world.lineage() == {"raw.x@prod > finance.ledger@prod", "finance.ledger@prod > hive://metastore/out.y"}
    world.store(datasets=[Dataset("atlas", "finance.ledger@test")])
    assert "hive://metastore/FINANCE.ledger > hive://metastore/out.y" in world.lineage()


def test_a_sources_alias_merges_two_of_its_datasets(world):
    world.store(jobs=[Job("openlineage", "write", ["in"], ["s3://b/k"]), Job("openlineage", "read", ["db.t"], ["out"])])
    world.result("in", "F")
    assert not world.holds("out")
    world.store(datasets=[Dataset("openlineage", "s3://b/k", aliases=("db.t",))])
    assert world.holds("out")


def test_policy_aliases_and_rewrites_join_names(world):
    world.edges("raw.a > GL_LEDGER", "finance.ledger > legacy_mart.b", "mart.b > out.c")
    world.policy("defaults: {aliases: {finance.ledger: [gl_ledger]}, rewrite: [{match: 'legacy_*', to: '*'}]}")
    assert world.lineage() == {"raw.a > finance.ledger", "finance.ledger > mart.b", "mart.b > out.c"}
    assert world.show("GL_LEDGER").aliases == ["GL_LEDGER"]


def test_the_domain_comes_from_policy_then_the_source_then_the_name(world):
    world.store(datasets=[Dataset("dbt", name, domain="growth") for name in ("db.a", "db.b")])
    world.edges(f"{LEDGER} > lonely", "SALES.orders > lonely")
    world.policy("domains: {Core: {datasets: [db.a]}, Sales: {}}")
    assert {name: row.domain for name, row in world.listed().items()} == {
        "db.a": "Core",
        "db.b": "growth",
        LEDGER: "finance",
        "SALES.orders": "Sales",
        "lonely": "unassigned",
    }


@pytest.mark.parametrize(
    ("dataset", "failed", "passed"),
    [
        ("ledger", "finance.ledger", "hr.ledger"),
        ("a.t@prod", "a.t@prod", "a.t@test"),
        ("s3://lake/prod/orders", "s3://lake/prod/orders", "s3://scratch/prod/orders"),
    ],
)
def test_a_pass_on_what_may_be_another_table_clears_nothing(world, dataset, failed, passed):
    world.edges(f"{dataset} > report")
    world.result(failed, "F")
    world.result(passed, "P")
    assert (world.holds("report"), len(world.findings("conflicting_names"))) == (True, 1)
    world.result(failed, "P")
    assert not world.holds("report")


def test_a_fuller_name_that_nothing_contradicts_is_the_same_table(world):
    world.edges("a.t > report")
    world.result("warehouse.a.t@prod", "F")
    world.result("t", "P")
    assert not world.holds("report")
    assert "warehouse.a.t@prod counts for a.t" in world.findings("loose_match")[0].message
