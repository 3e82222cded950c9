"""`qss dbt exclude`, `build` and `rebuild` with real dbt. What they say is compared with what the tables hold."""

import json
import re
import sys
from pathlib import Path

import psycopg
import pytest

from qss.sources.dbt.nodes import read_nodes
from qss.sources.dbt.selectors import selectors_of
from tests.events import event
from tests.integration.dbt_projects import NEWEST, VERSIONS, DbtProject

pytestmark = pytest.mark.services

QSS = Path(sys.executable).with_name("qss")
SCHEMA = {
    "version": 2,
    "models": [
        {"name": "orders", "columns": [{"name": "amount", "tests": ["not_null"]}]},
        {"name": "ids", "columns": [{"name": "id", "tests": ["unique"]}]},
    ],
}
SHOP = {
    "seeds/payments.csv": "id,amount\n1,5\n",
    "models/schema.yml": json.dumps(SCHEMA),
    "models/orders.sql": "select id, amount from {{ ref('payments') }}",
    # It is named like a folder, and lies in one that a selector cannot spell.
    "models/by day, net/ledger.sql": """{{ config(materialized='incremental') }}
        select id, amount from {{ ref('orders') }}
        {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}""",
    "models/ledger/ids.sql": """{{ config(materialized='incremental') }}
        select id from {{ ref('orders') }}
        {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}""",
    "models/recent.sql": "{{ config(materialized='view') }} select id, amount from {{ ref('ledger') }}",
    "models/totals.sql": "select id, amount from {{ ref('recent') }}",
    "snapshots/history.sql": """{% snapshot history %}
        {{ config(target_schema='shop', unique_key='id', strategy='check', check_cols=['amount']) }}
        select id, amount from {{ ref('orders') }} {% endsnapshot %}""",
}
LIST_EACH = """
import json, sys
from dbt.cli.main import dbtRunner
dbt = dbtRunner(manifest=dbtRunner().invoke(["parse"]).result)
listed = (dbt.invoke(["ls", "--select", one, "--output", "json"]).result for one in sys.argv[1:])
print(json.dumps([[json.loads(row)["unique_id"] for row in rows] for rows in listed]))
"""


def built(project):
    results = json.loads((project.target / "run_results.json").read_text())["results"]
    return {one["unique_id"].split(".")[2] for one in results if one["status"] in ("success", "pass")}


def build(project, *arguments, status=0):
    return project.run([QSS, "dbt", "build", *arguments], status)


@pytest.mark.parametrize("version", VERSIONS)
def test_held_models_are_left_out_and_the_rebuild_cleans_what_was_exposed(version, tmp_path, world):
    world.now = None
    shop = DbtProject(tmp_path / "shop", version, SHOP)
    with_nulls = " union ".join(
        f"select '{name}' from shop.{name} where amount is null" for name in ("orders", "ledger", "totals", "history")
    )
    assert "Completed successfully" in build(shop).stdout
    assert shop.run([QSS, "dbt", "exclude"]).stdout == ""

    shop.write({"seeds/payments.csv": "id,amount\n1,5\n2,\n"})
    build(shop, "--exclude", "not_null_orders_amount")
    assert (
        "Held now: ledger, recent, totals and history" in build(shop, "-s", "not_null_orders_amount", status=1).stderr
    )
    assert len(shop.sql(with_nulls)) == 4
    early = shop.run([QSS, "dbt", "rebuild"])
    assert early.stdout == ""
    assert "orders still fails not_null_orders_amount" in early.stderr

    shop.run(["bash", "-c", f'held=$({QSS} dbt exclude) && dbt run ${{held:+--exclude="$held"}}'])
    assert built(shop) == {"orders", "ids"}

    # The repair runs. A model that QSS has not heard of, and the user's own exclusion, do not.
    # The edit holds no model that never reads the bad column.
    shop.write({"seeds/payments.csv": "id,amount\n1,5\n2,7\n", "models/new.sql": "select * from {{ ref('ledger') }}"})
    shop.write({"models/orders.sql": "select id, abs(amount) as amount from {{ ref('payments') }}"})
    repaired = build(shop, "--exclude", "unique_ids_id", "--threads", "2")
    assert built(shop) == {"payments", "orders", "not_null_orders_amount", "ids"}
    assert "`qss dbt rebuild --run` cleans" in repaired.stderr

    plan = shop.run([QSS, "dbt", "rebuild", "1"])
    assert plan.stdout.splitlines() == [
        "dbt build --full-refresh --select 'ledger,path:models/by?day??net/ledger.sql'",
        "dbt build --select totals",
    ]
    assert "history is a snapshot" in plan.stderr
    shop.run([QSS, "dbt", "rebuild", "--run"], status=3)
    assert shop.sql(with_nulls) == [["history"]]
    assert world.held("orders", "ledger", "totals", "history") == {"history"}
    assert shop.run([QSS, "dbt", "exclude"]).stdout == ""


@pytest.mark.parametrize("version", VERSIONS)
def test_a_yaml_selector_keeps_its_meaning_and_loses_the_held_models(version, tmp_path, world):
    world.now = None
    source = {"version": 2, "sources": [{"name": "crm", "tables": [{"name": "people"}]}]}
    tested = {"name": "own", "columns": [{"name": "id", "tests": ["not_null", "unique"]}]}
    nightly = {"union": ["own", "from_crm", "alone", {"exclude": ["unique_own_id"]}]}
    files = {
        "models/schema.yml": json.dumps(source | {"models": [tested]}),
        "models/from_crm.sql": "select id from {{ source('crm', 'people') }}",
        "models/own.sql": "select 1 as id",
        "models/weekly.sql": "select 1 as id",
        "tests/alone.sql": "select 1 where false",
        "selectors.yml": json.dumps({"selectors": [{"name": "nightly", "default": True, "definition": nightly}]}),
    }
    shop = DbtProject(tmp_path / "shop", version, files)
    shop.sql("create schema crm; create table crm.people as select 1 as id")
    world.ingest(event(outputs=[f"{shop.database}.crm.people"]))
    world.result(f"{shop.database}.crm.people", "F")

    for arguments in ([], ["--selector", "nightly"]):  # the first is before the store knows the project
        assert "Leaving out: from_crm." in build(shop, *arguments).stderr
        assert built(shop) == {"own", "not_null_own_id", "alone"}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_run_that_mends_a_source_catches_up_on_the_selected_models_that_it_frees(version, tmp_path, world):
    world.now = None
    people = {"name": "people", "columns": [{"name": "id", "tests": ["not_null"]}]}
    staged = {"name": "staged", "columns": [{"name": "id", "tests": ["not_null", "unique"]}]}
    files = {
        "models/schema.yml": json.dumps(
            {"version": 2, "sources": [{"name": "crm", "tables": [people]}], "models": [staged]}
        ),
        "models/staged.sql": "select id from {{ source('crm', 'people') }}",
        "models/weekly.sql": "select id from {{ ref('staged') }}",
    }
    shop = DbtProject(tmp_path / "shop", version, files)
    shop.sql("create schema crm; create table crm.people as select null::int as id")
    build(shop, status=1)
    shop.sql("update crm.people set id = 1")

    done = build(shop, "--catch-up", "-s", "+staged", "--exclude", "unique_staged_id")

    assert "Catching up on staged." in done.stderr
    assert built(shop) == {"staged", "not_null_staged_id"}


@pytest.mark.parametrize("version", VERSIONS)
def test_the_advice_clears_a_test_that_compares_a_table_with_one_far_below(version, tmp_path, world):
    world.now = None
    known = {"name": "id", "tests": [{"relationships": {"to": "ref('listed')", "field": "id"}}]}
    files = {
        "seeds/payments.csv": "id,amount\n1,5\n2,-3\n",
        "models/schema.yml": json.dumps({"version": 2, "seeds": [{"name": "payments", "columns": [known]}]}),
        "models/cleaned.sql": "select id, amount from {{ ref('payments') }} where amount > 0",
        "models/daily.sql": "select id, amount from {{ ref('cleaned') }}",
        "models/listed.sql": "select id from {{ ref('daily') }}",
        "models/aside.sql": "select id, amount from {{ ref('cleaned') }}",
    }
    models, shop = {"cleaned", "daily", "listed", "aside"}, DbtProject(tmp_path / "shop", version, files)
    build(shop, status=1)
    assert world.held(*models) == models

    shop.write({"seeds/payments.csv": "id,amount\n1,5\n2,3\n"})
    assert "`qss dbt rebuild` has the command" in build(shop, status=1).stderr
    (rerun,) = re.findall("Once it is fixed: qss (.*)", shop.run([QSS, "show", "payments"]).stdout)
    advice = re.findall(r"`(.*?)`", shop.run([QSS, *rerun.split()]).stderr)
    assert advice[:2] == ["dbt build --select payments cleaned daily listed", "qss ingest target/"]
    shop.run(["bash", "-c", f"{advice[0]} && {QSS.parent}/{advice[1]}"])
    assert (world.held(*models), shop.sql("select count(*) from shop.aside")) == ({"aside"}, [[1]])

    shop.run([QSS, "dbt", "rebuild", "--run"])
    assert (world.held(*models), shop.sql("select count(*) from shop.aside")) == (set(), [[2]])


def test_on_postgres_the_rebuild_brings_back_the_views_that_go_with_a_table(postgres, tmp_path, world):
    world.now, url = None, postgres.new_database()
    output = {"type": "postgres", "host": "127.0.0.1", "port": postgres.port, "user": "qss", "password": ""}
    output |= {"dbname": url.rpartition("/")[2], "schema": "shop"}
    profiles = {"shop": {"target": "dev", "outputs": {"dev": output | {"schema": "dev"}, "prod": output}}}
    shop = DbtProject(tmp_path / "shop", NEWEST, SHOP | {"profiles.yml": json.dumps(profiles)})
    shop.write({"snapshots/history.sql": None, "seeds/payments.csv": "id,amount\n1,5\n2,\n"})
    build(shop, "--target", "prod", "--exclude", "not_null_orders_amount")
    build(shop, "--target", "prod", status=1)
    shop.write({"seeds/payments.csv": "id,amount\n1,5\n2,7\n"})
    build(shop, "--target", "prod")

    assert "All is clean." in shop.run([QSS, "dbt", "rebuild", "--run"]).stderr

    with psycopg.connect(url) as db:
        sums = db.execute("select sum(amount) from shop.recent union all select sum(amount) from shop.totals")
        assert sums.fetchall() == [(12,), (12,)]
    assert not world.holds("totals")


def test_each_selector_takes_its_own_node_and_no_other(tmp_path):
    versions = {"name": "dim", "versions": [{"v": 1}, {"v": 1.5, "defined_in": "dim_later"}]}
    names = ["a+", "a_", "@a", "a,b", "a*", "tag:x", "$(b);c", "données", "shop", "kit", "x.y", "x/y"]
    files = {f"models/{name}.sql": "select 1" for name in (*names, "dim_v1", "dim_later", "dim/other", "n.sql")}
    files |= {
        "models/schema.yml": json.dumps({"models": [versions]}),
        "packages.yml": json.dumps({"packages": [{"local": "kit"}]}),
        "dbt_packages/kit/dbt_project.yml": json.dumps({"name": "kit", "version": "1.0.0", "config-version": 2}),
        "dbt_packages/kit/models/tools/tools.sql": "select 1",
        "dbt_packages/kit/models/tools/more.sql": "select 1",
    }
    shop = DbtProject(tmp_path, NEWEST, files)
    shop.dbt("parse")
    nodes = read_nodes(json.loads((shop.target / "manifest.json").read_text()), "", []).nodes
    selectors = selectors_of(nodes, nodes, "shop")

    taken = shop.run([shop.programs / "python", "-c", LIST_EACH, *selectors.values()]).stdout.splitlines()[-1]

    assert len(nodes) == 18
    assert json.loads(taken) == [[id_] for id_ in selectors]
