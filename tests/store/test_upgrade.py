"""What 0.1.0 stored, as this release judges it."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests import release
from tests.artifacts import run_results
from tests.events import asserted, edges, event
from tests.gx_documents import expectation, validation
from tests.world import World, hours

GX = "expect_column_values_to_not_be_null"


def stored_check(name, status, kind=None, columns=(), arguments=None):
    return [name, list(columns), status, kind, "validity", "critical", 1.0, False, None, None, arguments, *[None] * 3]


def gx(status, column="email"):
    return stored_check(f"{GX}({column})", status, GX, [column], f"of {column}")


@pytest.fixture
def upgraded(tmp_path):
    """The released store, with these results added as 0.1.0 wrote them. Each has nine passing checks besides."""

    def open_with(*results, sql=""):
        with closing(sqlite3.connect(tmp_path / "released.db")) as db, db:
            db.executescript((release.RELEASED / "0.1.0" / "store.sql").read_text() + sql)
            for number, (dataset, suite, at, needed, check) in enumerate(results):
                time, others = f"{hours(at):%Y-%m-%d %H:%M:%S.%f}", [stored_check(f"ok{n}", "passed") for n in range(9)]
                row = {"id": f"id {number}", "dataset": dataset, "suite": suite, "time": time, "received_at": time}
                row |= {"partial": "test" in suite, "empty_batch": False, "needed": needed}
                row |= {"unsettled": check[2] == "failed", "checks": json.dumps([check, *others])}
                db.execute(f"INSERT INTO results ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)
                db.execute("INSERT OR IGNORE INTO result_names VALUES (?, 1)", [dataset])
        world = World(f"sqlite:///{tmp_path}/released.db")
        world.now = release.NOW
        return world

    return open_with


def test_auto_block_stays_off_until_it_is_chosen_and_doctor_says_what_would_change(upgraded):
    world = upgraded(
        ("by_dbt", "dbt:x", -1, True, stored_check("t", "failed")),
        ("by_gx", "daily", -2, False, gx("passed")),
        ("by_gx", "daily", -1, True, gx("failed")),
        ("debt", "daily", -1, True, gx("failed")),
        ("plain", "daily", -1, True, stored_check("t", "failed")),
    )
    names = ("by_dbt", "by_gx", "debt", "plain")
    world.policy("defaults: {warn_below: 85}")
    (finding,) = world.findings("auto_block_off")
    assert (world.held(*names), set(finding.datasets) & set(names)) == (set(), {"by_dbt", "by_gx"})
    world.policy("defaults: {auto_block: true}")
    assert (world.held(*names), world.findings("auto_block_off")) == ({"by_dbt", "by_gx"}, [])
    world.policy("defaults: {auto_block: false}")
    assert (world.held(*names), world.findings("auto_block_off")) == (set(), [])


def test_a_new_store_has_nothing_to_say_of_it(world):
    assert world.findings("auto_block_off") == []


def test_a_pass_from_before_the_upgrade_makes_the_next_failure_block(upgraded):
    world = upgraded(("a", "daily", -1, True, gx("passed")))
    world.policy("defaults: {auto_block: true}")
    world.ingest(validation([expectation(success=False)], at=1), map=["customers=a"])
    assert world.show("a").blocked


def test_a_failure_under_dbt_builds_job_name_is_cleared_by_the_next_pass(upgraded):
    world = upgraded(
        ("postgres://db/a.t", "etl/m.build.test", -1, True, stored_check("not_null", "failed", None, ["id"]))
    )
    world.ingest(event([asserted("a.t", True)], job="m.build.test", at=1) | {"producer": "integration/dbt"})
    assert world.show("a.t").cqs == 100


def test_each_partitions_folder_keeps_its_own_evidence(upgraded):
    world = upgraded(
        ("s3://lake/t/dt=1", "daily", -2, True, stored_check("t", "failed")),
        ("s3://lake/t/dt=2", "daily", -1, True, stored_check("t", "passed")),
    )
    assert [one.partition for one in world.show("s3://lake/t").checks if one.status == "failed"] == ["dt=1"]


def test_a_jobs_edges_stand_until_its_next_complete_run(upgraded):
    world = upgraded()
    world.ingest(event(["a.new"], ["risk.exposure"], "START", at=1, job="risk.exposure"))
    assert {"fx.rates > risk.exposure", "a.new > risk.exposure"} <= edges(world)
    world.ingest(event(["a.new"], ["risk.exposure"], at=1, job="risk.exposure"))
    assert "fx.rates > risk.exposure" not in edges(world)


def retirement(dataset, suite="NULL"):
    time = f"{hours(0):%Y-%m-%d %H:%M:%S.%f}"
    return f"INSERT INTO retirements (dataset, time, suite) VALUES ('{dataset}', '{time}', {suite});"


def test_retirements_cover_what_they_did(upgraded):
    world = upgraded(
        *((f"s3://lake/t/dt={day}", "daily", -1, True, stored_check(f"c{day}", "failed")) for day in (1, 2)),
        ("a", "etl/m.build.test", -1, True, stored_check("t", "failed")),
        ("a", "other", -1, True, stored_check("t", "passed")),
        sql=retirement("s3://lake/t/dt=1") + retirement("a", "'etl/m.build.test'"),
    )
    assert [one.partition for one in world.show("s3://lake/t").checks if one.status == "failed"] == ["dt=2"]
    assert world.show("a").cqs == 100


@pytest.mark.parametrize(
    ("rule", "matches"),
    [
        ("dataset: 's3://lake/t/dt=*'", True),
        ("dataset: '*/t/dt=*/*'", True),
        ("dataset: 's3a://lake/t'", True),
        ("dataset: 's3://lake/t/dt=2*'", False),
        ("suite: '*.build.test'", True),
    ],
)
def test_a_rule_matches_what_it_did(upgraded, rule, matches):
    world = upgraded(("s3://lake/t/dt=1", "etl/m.build.test", -1, True, stored_check("t", "failed")))
    world.ingest(event(["s3://lake/t"], ["b"], at=1))
    world.policy(f"defaults: {{checks: [{{{rule}, gating: true}}]}}")
    assert world.holds("s3://lake/t") == matches


def test_a_source_that_was_fresh_is_missed_in_the_next_freshness_run(upgraded):
    def freshness(status):
        return stored_check("source freshness", status, "freshness")

    tests = {f"source.shop.{name}": [freshness("skipped"), [name], False, True] for name in "ab"}
    world = upgraded(
        *((name, "dbt:shop", -1, True, freshness("passed")) for name in "ab"),
        sql=f"UPDATE dbt_projects SET project = json_set(project, '$.tests', json('{json.dumps(tests)}'));",
    )
    world.ingest(run_results({"source.shop.a": "pass"}, at=1, kind="sources"))
    assert world.statuses("b")["source freshness"] == "errored"
