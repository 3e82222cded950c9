"""The dbt commands that clean what was exposed."""

import pytest

from qss.documents import operations as op
from qss.model.errors import NotFound
from tests.artifacts import Project, data_test, manifest, model, node, run_results
from tests.events import dataset, event
from tests.world import START


def plan(world, **query):
    world.score()
    answer = world.call(op.DBT_REBUILD, **query)
    left = {one.dataset.rpartition(".")[2]: one.obstacle for one in answer.uncleaned}
    return [" ".join(one.arguments) for one in answer.commands], left


def exposing(world, *models, **arguments):
    """A project whose models were all built from `cause` before its test failed."""
    dbt = Project(world, model("cause", "table", "raw"), data_test("check", "cause"), *models)
    steps = " ".join(f"{one['name']}:success" for one in models if one["resource_type"] in ("model", "snapshot"))
    dbt("build", f"cause:success check:pass {steps}", **arguments)
    dbt("build", f"cause:success {steps} check:fail", **arguments)
    world.score()
    return dbt


def test_only_incremental_models_are_refreshed_and_each_after_its_inputs(world):
    dbt = exposing(
        world,
        *(model("a", "table", "cause"), model("b", "incremental", "a"), model("seen", "view", "b")),
        *(model("c", "table", "seen"), model("d", "table", "c"), model("e", "incremental", "cause")),
    )
    assert plan(world) == ([], {"cause": "failing", **dict.fromkeys("abcde", "waiting")})

    dbt("build", "cause:success check:pass")
    commands = ["build --select a", "build --full-refresh --select e b", "build --select c d"]
    assert plan(world) == plan(world, incident="1") == (commands, {})

    dbt("build", "a:success")
    dbt("build", "e:success b:success", full_refresh=True)
    assert plan(world) == (commands[2:], {})
    dbt("build", "c:success d:success")
    assert plan(world) == ([], {})
    assert not world.held(*"abcde")


def test_an_incremental_model_that_was_refreshed_from_bad_data_is_refreshed_again(world):
    dbt = exposing(world, model("a", "incremental", "cause"), target="prod")
    dbt("build", "a:success", full_refresh=True, target="prod")
    dbt("build", "cause:success check:pass", target="prod")
    assert plan(world) == (["build --full-refresh --target=prod --select a"], {})
    assert [one.full_refresh for one in world.call(op.RECOVERY, id="1").items] == [True]


def test_a_test_of_two_tables_waits_for_the_command_that_cleans_the_second(world):
    both = data_test("both", "b", "a", kind="relationships")
    dbt = exposing(world, model("a", "incremental", "cause"), model("b", "table", "a"), both)
    dbt("build", "cause:success check:pass")
    assert plan(world) == (["build --full-refresh --select a --exclude b", "build --select b"], {})


def test_the_command_that_mends_a_cause_has_the_target_and_the_source_of_its_failure(world):
    world.ingest(manifest(model("cause"), data_test("check", "cause")), source="live")
    world.ingest(run_results({"test.p.check": "fail"}) | {"args": {"which": "test", "target": "prod"}})
    world.score()
    (cause,) = world.call(op.DBT_REBUILD).uncleaned
    assert "`qss dbt build --source=live --target=prod --select cause`" in cause.message


@pytest.mark.parametrize(
    ("compared", "advice"),
    [
        ("near", "run `qss dbt build --select cause near`."),
        ("far", "run `dbt build --select cause far near`, then `qss ingest target/`."),
    ],
)
def test_that_command_also_builds_what_a_test_compares_the_cause_with(world, compared, advice):
    models = model("cause"), model("near", "table", "cause"), model("far", "table", "near")
    Project(world, *models, data_test("fk", "cause", compared, kind="relationships"))("test", "fk:fail")
    world.score()
    assert advice in world.call(op.DBT_REBUILD).uncleaned[0].message


def test_a_blocking_failure_is_named_before_a_scoring_run_opens_its_incident(world):
    Project(world, model("cause"), model("sound"), data_test("check", "cause"))("test", "check:fail")
    for asked in ({}, {"incident": "db.main.cause"}):
        (cause,) = world.call(op.DBT_REBUILD, **asked).uncleaned
        assert (cause.dataset, cause.obstacle) == ("db.main.cause", "failing")
    with pytest.raises(NotFound, match="neither an incident nor"):
        world.call(op.DBT_REBUILD, incident="db.main.sound")


def test_what_keeps_its_rows_is_left_to_its_owner_and_so_is_what_reads_it(world):
    history = model("history", "snapshot", "cause") | {"meta": {"owner": "audit@example.com"}}
    frozen = model("frozen", "incremental", "cause", full_refresh=False)
    dbt = exposing(world, history, frozen, node("model.p.latest", "snapshot.p.history"), model("a", "table", "cause"))
    dbt("build", "cause:success check:pass")

    assert plan(world) == (["build --select a"], {"history": "keeps_rows", "frozen": "keeps_rows", "latest": "waiting"})
    said = {one.dataset: one.message for one in world.call(op.DBT_REBUILD).uncleaned}
    assert said["db.main.history"].endswith("`qss close --reason=WHY -- db.main.cause`. Owner: audit@example.com.")


def test_another_tools_table_is_named_and_the_models_below_it_wait(world):
    dbt = exposing(world, node("source.p.features"), node("model.p.scores", "source.p.features"))
    world.edges("db.main.cause > bi.extract")

    def spark():
        world.wait("1m")
        at = (world.now - START).total_seconds() / 3600
        world.ingest(event([dataset("db.main.cause")], [dataset("db.main.features")], at=at))

    spark()
    dbt("build", "scores:success")
    dbt("build", "cause:success check:pass")
    assert plan(world) == ([], {"features": "other_job", "scores": "waiting", "extract": "unreported"})
    spark()
    assert plan(world)[0] == ["build --select scores"]


@pytest.mark.parametrize(("status", "commands"), [("warn", ["build --select a"]), ("fail", [])])
def test_another_failure_puts_a_rebuild_off_only_if_it_blocks(world, status, commands):
    others = model("other", "table", "raw"), data_test("debt", "other")
    dbt = exposing(world, *others, model("a", "table", "cause", "other"))
    dbt("build", f"cause:success check:pass debt:{status}")
    assert plan(world)[0] == plan(world, incident="1")[0] == commands


def test_an_incidents_rebuild_waits_for_a_table_that_another_incident_has_exposed(world):
    others = model("other", "table", "raw"), data_test("debt", "other"), model("between", "table", "other")
    dbt = exposing(world, *others, model("a", "table", "cause", "between"))
    dbt("build", "other:success between:success debt:fail")
    world.score()
    dbt("build", "cause:success check:pass other:success debt:pass")
    assert plan(world, incident="1") == ([], {"a": "waiting"})
    assert plan(world)[0] == ["build --select between a"]


def test_an_echo_is_rebuilt_though_its_own_test_still_fails(world):
    dbt = exposing(world, model("a", "table", "cause"), data_test("echo", "a"), model("b", "table", "a"))
    dbt("test", "echo:fail")
    dbt("build", "cause:success check:pass")
    assert plan(world) == (["build --select a b"], {})
