"""What an alert gives its reader to act on."""

import shlex

import pytest
from sqlalchemy import select

from ge_actions.messages import safe_message
from qss.documents import operations as op
from qss.incidents import held
from qss.store.tables import results
from tests.artifacts import Project, data_test, model
from tests.gx_documents import expectation, validation
from tests.world import qss

GOT = "Got 3 results, configured to fail if != 0"


@pytest.fixture
def told(world, hooks):
    world.policy(f"defaults: {{notify: [{hooks.route()}]}}")

    def told():
        world.score()
        return {one["domain"]: one for one in hooks.take()}

    return told


def commands(alert):
    assert all(f"{one['when']} {one['command']}\n" in alert["text"] for one in alert["next_steps"])
    return [one["command"] for one in alert["next_steps"]]


def test_a_dbt_count_is_called_what_it_is(world, told):
    expected = {
        "plain": ({}, 3, "3 rows"),
        "threshold": ({"error_if": ">2"}, 3, "3 rows"),
        "where": ({"where": "id > 1"}, 3, "3 rows within its `where`"),
        "limit": ({"limit": 3}, None, "at least 3 rows"),
        "unique": ({"kind": "unique"}, 3, "3 duplicated values"),
        "own": ({"kind": "own_test"}, 3, "3 results"),
        "sum": ({"kind": "unique", "fail_calc": "sum(n_records)"}, None, "its fail_calc gave 3"),
        "value": ({"fail_calc": "max(salary)"}, None, None),
    }
    dbt = Project(world, model("m"), *(data_test(name, "m", **how[0]) for name, how in expected.items()))
    dbt("test", " ".join(f"{name}:fail" for name in expected), row={"failures": 3, "message": GOT})
    failures = {one["check"].removesuffix(" (id)"): one for one in told()["db"]["failures"]}
    assert {name: (one["rows_failed"], one["found"]) for name, one in failures.items()} == {
        name: how[1:] for name, how in expected.items()
    }
    assert [name for name, one in failures.items() if one["message"] != GOT] == ["value"]
    counted = {one.name for one in world.show("m").checks if one.rows_failed}
    assert counted == {"plain", "unique", "own"}  # as contracts and `pass_percent` see them


def test_a_detail_changes_no_id_and_a_pass_stores_none(world):
    dbt = Project(world, model("m"), data_test("bad", "m"), data_test("good", "m"))
    dbt("test", "bad:fail good:pass", row={"failures": 3, "message": GOT})
    for row in dbt.results["results"]:
        del row["message"]
    world.ingest(dbt.results)
    with world.service.store.read() as db:
        ((bad, good),) = db.scalars(select(results.c.checks))
    assert (bad[-1][0], len(bad) - len(good)) == (GOT, 1)


def test_a_rerun_is_on_the_same_target_of_the_same_project(world, told):
    dbt = Project(world, model("m"), data_test("t", "raw"))
    world.ingest, ingest = lambda content: ingest(content, source="eu shop"), world.ingest
    dbt("build", "t:fail m:error", target="prod")
    world.score()
    assert [world.show(name).checks[0].detail.rerun for name in ("raw", "m")] == [
        f"qss dbt build --source 'eu shop' --select {name} --target prod" for name in "tm"
    ]


@pytest.mark.parametrize(
    ("compared", "rerun"),
    [
        ("near", "qss dbt rebuild db.main.cause"),
        ("far", "qss dbt rebuild db.main.cause"),
        ("aside", "qss dbt build --select cause"),
    ],
)
def test_a_test_that_reads_a_table_below_is_not_rerun_without_that_table(world, told, compared, rerun):
    models = model("cause"), model("near", "table", "cause"), model("far", "table", "near"), model("aside")
    Project(world, *models, data_test("fk", "cause", compared, kind="relationships"))("test", "fk:fail")
    alert = told()["db"]
    assert [commands(alert)[0], alert["failures"][0]["rerun"], world.show("cause").checks[0].detail.rerun] == [
        rerun
    ] * 3


def test_another_test_of_that_table_keeps_its_own_rerun(world):
    models = model("cause"), model("near", "table", "cause"), model("aside")
    tests = (data_test(f"to_{name}", "cause", name, kind="relationships") for name in ("aside", "near"))
    dbt = Project(world, *models, *tests)
    dbt("test", "to_aside:fail to_near:fail", target="eu")
    assert [one.detail.rerun for one in world.show("cause").checks] == [
        "qss dbt build --select cause --target eu",
        "qss dbt rebuild db.main.cause",
    ]


def test_another_tools_comparison_is_given_no_dbt_command(world):
    world.edges("a.t > a.below")
    check = {"name": "same", "status": "errored", "gating": True, "also_reads": "a.below"}
    world.result("a.t", [check | {"message": 'column "x" does not exist'}])
    detail = world.show("a.t").checks[0].detail
    assert (detail.message, detail.rerun) == ('column "x" does not exist', None)


@pytest.mark.parametrize(
    ("error", "kept"),
    [
        ('Database Error in model m (m.sql)\n  column "x" does not exist\n  LINE 1: a', 'column "x" does not exist'),
        (
            "Database Error\n  000904 (42000): SQL compilation error:\n  invalid identifier 'X'",
            "invalid identifier 'X'",
        ),
        ("Database Error in test t (s.yml)\n  Unrecognized name: x at [3:7]", "Unrecognized name: x"),
        ("Database Error in model m (m.sql)\n  Name x not found inside t at [9:13]", "Name x not found inside t"),
        ('Database Error in model m (m.sql)\n  invalid input syntax for type integer: "Ann"', None),
        ("Database Error in model m (m.sql)\n  duplicate key value\n  DETAIL: Key (id)=(7) already exists.", None),
        ("Conversion Error: Could not convert string '\ncolumn \"Ann\" does not exist' to INT32", None),
        ({"not": "text"}, None),
    ],
)
def test_only_an_error_about_a_missing_name_is_kept(error, kept):
    assert safe_message(error) == kept == safe_message(kept)


def test_a_missing_relation_is_kept_only_if_the_query_names_it():
    """PostgreSQL says the same of a row's value that is cast to regclass, but gives no line."""
    error = 'Database Error in model m (m.sql)\n  relation "ann" does not exist\n  '
    assert safe_message(f"{error}LINE 1: select * from ann") == 'relation "ann" does not exist'
    assert safe_message(f"{error}compiled code at target/run/m.sql") is None


def test_gx_gives_its_rows_and_a_missing_column_but_no_other_error(world, told):
    def raised(column, message):
        info = {"metric": {"raised_exception": True, "exception_message": message}}
        return expectation(False, column=column) | {"exception_info": info}

    counted = expectation(False, result={"element_count": 200, "unexpected_count": 3})
    missing = raised("x", 'Error: The column "x" in BatchData does not exist.')
    world.ingest(validation([counted, missing, raised("y", "Could not convert 'Ann' to numeric")]))
    (alert,) = told().values()
    assert [(one["found"], one["message"], one["see"]) for one in alert["failures"]] == [
        ("3 of 200 rows", None, None),
        (None, 'The column "x" in BatchData does not exist', None),
        (None, None, "its tool's log"),
    ]
    assert "Ann" not in str(alert)


@pytest.mark.parametrize("rules", ["", "hold_unexposed: false"])
def test_what_is_held_is_what_the_gate_would_hold(world, told, rules):
    jobs = ["risk.a", "risk.b", "aml.c", "lax.d", "free.e"]
    world.edges("fx.rates > risk.a > risk.b", *(f"fx.rates > {name}" for name in jobs[2:]))
    world.policy(f"domains: {{lax: {{enforce: false}}, risk: {{{rules}}}}}")
    world.result("fx.rates", "F")
    alerts = told()
    assert alerts["fx"]["held"]["by_domain"] == {"risk": 2, "aml": 1, "free": 1}
    assert "Held: 4 jobs or dashboards (risk 2, aml 1, free 1): risk.a, risk.b, aml.c and" in alerts["risk"]["text"]
    qss(*shlex.split(commands(alerts["free"])[0])[1:])
    world.now = None
    assert set(world.call(op.INCIDENT, id="1").held.datasets) == {one for one in jobs if world.holds(inputs_of=one)}


def test_holds_that_need_a_closer_look_are_counted_only_so_far(world, told, monkeypatch):
    monkeypatch.setattr(held, "MOST_DECIDED", 2)
    world.edges(*(f"fx.rates > risk.t{number}" for number in range(4)))
    world.policy("domains: {risk: {hold_unexposed: false}}")
    world.result("fx.rates", "F")
    assert "Held: at least 2 jobs" in told()["fx"]["text"]


@pytest.mark.parametrize("name", ["fx.it's $(odd); " + "long" * 60, "-x.rates"])
def test_commands_run_as_printed(world, told, name):
    world.now = None
    world.result(name, "F")
    (alert,) = told().values()
    ack, override, why = commands(alert)
    for line in (why, ack, override):
        qss(*shlex.split(line)[1:])
    assert not world.holds(name)
