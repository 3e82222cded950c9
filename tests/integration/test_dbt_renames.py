"""Renames in a real dbt project. What QSS says is compared with what the tables hold."""

import json

import pytest

from qss.documents import operations as op
from tests.integration.dbt_projects import NEWEST, VERSIONS, DbtProject

pytestmark = pytest.mark.services

SNAPSHOT = """{%% snapshot %s %%}
{{ config(target_schema='shop', unique_key='amount', strategy='check', check_cols='all') }}
select * from {{ ref('%s') }}
{%% endsnapshot %%}"""


def files(seed, orders, log, snapshot, folder="models", view_alias="latest"):
    tested = [{"name": orders, "columns": [{"name": "id", "tests": ["not_null"]}]}]
    return {
        f"seeds/{seed}.csv": "id,amount\n1,10\n,20\n",
        f"models/{orders}.sql": f"select id, amount from {{{{ ref('{seed}') }}}}",
        f"models/{log}.sql": f"{{{{ config(materialized='incremental') }}}} select * from {{{{ ref('{orders}') }}}}",
        f"snapshots/{snapshot}.sql": SNAPSHOT % (snapshot, orders),
        f"{folder}/kept.sql": "select 1 as one",
        "models/also_kept.sql": "select 2 as two",
        "models/aliased.sql": f"{{{{ config(alias='{view_alias}') }}}} select 3 as three",
        "models/tests.yml": json.dumps({"version": 2, "models": tested}),
    }


def ingest(world, project):
    names = "manifest.json", "run_results.json"
    return [notice for name in names for notice in world.ingest((project.target / name).read_text()).notices]


def incidents(world):
    world.score()
    return {one.id: (one.dataset.rpartition(".")[2], one.state) for one in world.call(op.INCIDENTS).items}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_chain_that_is_renamed_at_once_keeps_its_incident_until_the_new_tables_are_clean(world, tmp_path, version):
    world.now = None
    world.policy("defaults: {clear_after: 0s}")
    before = files("raw", "orders", "log", "past")
    project = DbtProject(tmp_path, version, before)
    project.dbt("build --exclude test_type:generic")
    ingest(world, project)
    project.dbt("test", status=1)
    ingest(world, project)
    assert incidents(world) == {1: ("orders", "open")}

    project.write(dict.fromkeys(before) | files("landed", "sales", "journal", "earlier", "models/moved", "newest"))
    project.dbt("ls")
    notices = world.ingest((project.target / "manifest.json").read_text()).notices
    renamed = {
        (one.split()[1].split(".")[-1], one.split()[3].split(".")[-1]) for one in notices if one.startswith("renamed")
    }
    assert renamed == {
        ("raw", "landed,"),
        ("orders", "sales,"),
        ("log", "journal,"),
        ("past", "earlier,"),
        ("latest", "newest,"),
    }
    assert world.held("sales", "journal", "earlier", "kept") == {"sales", "journal", "earlier"}
    assert incidents(world) == {1: ("sales", "open")}

    project.write({"seeds/landed.csv": "id,amount\n1,10\n2,20\n"})
    project.dbt("build")
    ingest(world, project)
    tables = "sales", "journal", "orders"
    bad = project.sql("select " + ", ".join(f"(select count(*) from shop.{one} where id is null)" for one in tables))
    assert bad == [[0, 0, 1]]
    assert world.held(*tables) == {"orders"}
    history = world.call(op.HISTORY, id="orders", kind="result").items
    assert [(one.checks[0].name, one.checks[0].status) for one in history] == [
        ("not_null_sales_id", "passed"),
        ("not_null_sales_id", "failed"),
    ]
    # A snapshot is often renamed by hand, with its rows, so its steward has to say that it is clean.
    assert [one.dataset for one in world.call(op.RECOVERY, id="1").items if one.state != "rebuilt"] == [
        f"{project.database}.shop.earlier"
    ]
    world.call(op.CLOSE, id="1", reason="it began afresh")
    assert (world.held("earlier"), incidents(world)) == (set(), {})


def test_a_model_that_gains_versions_is_the_first_of_them(world, tmp_path):
    world.now, code = None, "select null as id"
    described = {"name": "orders", "columns": [{"name": "id", "tests": ["not_null"]}]}
    project = DbtProject(
        tmp_path, NEWEST, {"models/orders.sql": code, "models/t.yml": json.dumps({"models": [described]})}
    )
    project.dbt("build", status=1)
    ingest(world, project)
    assert incidents(world) == {1: ("orders", "open")}

    versioned = json.dumps({"models": [described | {"versions": [{"v": 1}, {"v": 2}]}]})
    project.write(
        {
            "models/orders.sql": None,
            "models/orders_v1.sql": code,
            "models/orders_v2.sql": code,
            "models/t.yml": versioned,
        }
    )
    project.dbt("run")
    ingest(world, project)
    assert world.held("orders_v1", "orders_v2") == {"orders_v1"}
    assert incidents(world) == {1: ("orders_v1", "open")}
