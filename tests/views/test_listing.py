"""The cause beside a low status. tests/gate/test_reference.py holds it to the gate's reasons on random histories."""

from random import Random

from qss.model.columns import column_map, packed
from qss.model.records import Job
from tests.artifacts import Project, data_test, model
from tests.batches import profile, teach
from tests.world import qss, qss_json


def whys(world):
    return {name: row.why() for name, row in world.listed().items() if row.cause}


def failed(*columns):
    return [{"name": f"{one} is set", "status": "failed", "gating": True, "columns": [one]} for one in columns]


def test_a_blocked_dataset_names_its_furthest_cause_and_counts_the_rest(world):
    world.edges("z.raw > a.staged > b.mart", "a.fine > b.mart")
    world.result("z.raw", "pF")
    world.result("a.staged", "F")
    assert whys(world) == {
        "z.raw": "blocked by its own check (c1)",
        "a.staged": "blocked by z.raw (c1) and 1 more",
        "b.mart": "blocked by z.raw (c1) and 1 more",
    }
    causes = {row["dataset"]: row["cause"] for row in qss_json("list")}
    assert causes["b.mart"] == {"code": "blocked", "dataset": "z.raw", "check": "c1", "others": 1}
    assert causes["a.fine"] is None
    assert "blocked by z.raw (c1) and 1 more\n" in qss("list", "--domain", "b").stdout


def test_what_was_built_from_a_mended_cause_needs_a_rebuild(world):
    dbt = Project(world, model("stg", "table", "raw"), model("mart", "table", "stg"), data_test("has_id", "stg"))
    dbt("build", "stg:success has_id:pass mart:success")
    dbt("run", "stg:success mart:success")
    dbt("test", "has_id:fail")
    dbt("build", "stg:success has_id:pass")
    assert whys(world) == {"db.main.mart": "needs a rebuild after db.main.stg (has_id)"}


def test_the_check_that_is_named_is_one_whose_column_is_read(world):
    def reads(column):
        maps = packed({"a.raw": column_map([(column, column)], complete=True)})
        return Job("plain", column, ["a.raw"], [f"b.{column}"], columns=maps)

    world.store(jobs=[*map(reads, "xyz")])
    world.result("a.raw", failed("x", "y"))
    assert whys(world) == {
        "a.raw": "blocked by its own check (x is set)",
        "b.x": "blocked by a.raw (x is set)",
        "b.y": "blocked by a.raw (y is set)",
    }


def test_more_causes_than_one_search_takes_agree_with_the_gate(world):
    chance, names = Random(1), [f"a.t{number}" for number in range(150)]
    chance.shuffle(names)
    world.edges(*(f"{chance.choice(names[: at + 3])} > {name}" for at, name in enumerate(names) for _ in range(2)))
    world.ingest([{"dataset": name, "checks": failed("x")} for name in chance.sample(names, 90)])
    blocked = {name: row.cause for name, row in world.listed().items() if row.cause}
    assert len(blocked) > 90
    for name, cause in blocked.items():
        reasons = world.gate(name).reasons
        assert (cause.dataset, min(1 + cause.others, 5)) == (reasons[0].cause, len(reasons))


def test_a_low_trust_names_what_costs_most_and_an_anomaly_is_named_too(example):
    teach(example, "sales.orders")
    profile(example, "sales.orders", rows=10)
    assert whys(example) == {
        "sales.orders": "flagged by a monitor (anomaly:rows)",
        "risk.exposure": "lowered by its own check (c2)",
        "aml.screening": "lowered by risk.exposure (c2) and 1 more",
        "reporting.report": "lowered by risk.exposure (c2)",
    }


def test_a_long_check_is_cut_short_only_in_the_table(world):
    world.result("a.raw", failed("x" * 100))
    (row,) = world.listed().values()
    assert (row.why()[-5:], len(row.cause.check)) == ("x...)", 107)
