"""The project in `shop`, built by real dbt."""

import os
import shutil
import subprocess
from pathlib import Path

import duckdb
import great_expectations as gx
import pandas as pd
import pytest

from ge_actions import AtlasValidationAction
from tests.batches import anomalies
from tests.definitions import history
from tests.events import event
from tests.free_profiles import on_earlier_days
from tests.sources.test_atlas_files import process, table, zipped
from tests.world import qss, qss_json

pytestmark = pytest.mark.services

DBT = Path(__file__).parents[2] / ".venv-dbt" / "bin" / "dbt"
REPORT = "exposure.shop.board_report"


class Shop:
    def __init__(self, folder):
        self.folder = shutil.copytree(Path(__file__).with_name("shop"), folder)
        self.target = folder / "target"

    def load(self, rows, age="1 hour"):
        with duckdb.connect(self.folder / "warehouse.duckdb") as db:
            db.execute(f"""create schema if not exists billing; create or replace table billing.payments as
                select *, now() - interval '{age}' as loaded_at from (values {rows}) as t(id, currency, amount)""")

    def dbt(self, command, status=0):
        environment = os.environ | {"DO_NOT_TRACK": "1"}
        done = subprocess.run([DBT, *command.split()], cwd=self.folder, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr

    def report(self, command, status=0):
        self.dbt(command, status)
        return qss("ingest", self.target).stderr


@pytest.fixture
def shop(tmp_path, world):
    world.now = None
    shop = Shop(tmp_path / "shop")
    shop.load("(1, 'EUR', 5), (2, 'EUR', 7)")
    shop.report("build")
    return shop


def test_a_project_becomes_datasets_lineage_checks_and_profiles(shop, world):
    assert {edge.replace("warehouse.", "") for edge in world.lineage()} == {
        "billing.payments > shop.orders",
        "shop.currencies > shop.orders",
        "shop.orders > shop.revenue",
        "shop.revenue > shop.revenue_history",
        f"shop.revenue > {REPORT}",
    }
    orders = world.show("orders")
    assert (orders.domain, orders.owners, orders.cqs, len(orders.checks)) == (
        "finance",
        ["finance-data@example.com"],
        100,
        3,
    )
    assert world.statuses("revenue") == {"revenue_is_positive": "passed"}
    assert world.show(REPORT).owners == ["reporting@example.com"]

    rows = {one["dataset"]: one["rows"] for one in qss_json("profile", "--dbt", shop.target)["profiles"]}
    assert rows.keys() == {name for edge in world.lineage() for name in edge.split(" > ")} - {REPORT}
    assert rows["warehouse.billing.payments"] == rows["warehouse.shop.orders"] == 2

    shop.load("(1, 'GBP', 5)", age="2 days")
    shop.dbt("source freshness", status=1)
    shop.report("build")
    assert world.statuses("payments") == {"source freshness": "failed"}
    assert world.show("orders").cqs == 80  # a warning weighs half
    assert world.show("currencies").checks == []


def test_a_failure_stands_until_its_test_passes_or_leaves_the_project(shop, world):
    shop.load("(1, 'EUR', 5), (1, 'EUR', 7)")
    shop.report("build", status=1)
    assert world.holds(REPORT)

    assert "no evidence" in shop.report("docs generate")
    shop.report("test --select not_null_orders_id")
    assert world.statuses("orders")["unique_orders_id"] == "failed"

    shop.load("(1, 'EUR', 5)")
    for command in ("build --target dev", "test --target dev"):
        shop.dbt(command)
        assert "another target" in qss("ingest", shop.target, status=1).stderr
    shop.dbt("parse")  # production's manifest, beside the developer's results
    assert "it tests warehouse.scratch." in qss("ingest", shop.target, status=1).stderr
    assert world.holds(REPORT)

    schema = shop.folder / "models" / "schema.yml"
    schema.write_text(schema.read_text().replace("- unique: {config: {meta: {gating: true}}}", ""))
    shop.report("compile")
    assert set(world.statuses("orders").values()) == {"passed"}
    assert not world.holds(REPORT)


def test_an_incremental_model_keeps_bad_rows_until_a_full_refresh(shop, world):
    (shop.folder / "models" / "log.sql").write_text(
        '{{ config(materialized="incremental") }} select id from {{ source("billing", "payments") }}'
    )
    world.result("billing.payments", "F")
    shop.report("run --select log")
    world.result("billing.payments", "P")
    shop.report("run --select log")
    assert world.holds("shop.log")
    shop.report("run --select log --full-refresh")
    assert not world.holds("shop.log")


def test_lost_rows_and_a_dropped_column_are_noticed_though_every_test_passes(tmp_path, world):
    world.now, shop = None, Shop(tmp_path / "shop")
    (shop.folder / "models" / "paid.sql").write_text(
        '{{ config(materialized="table") }} select id, currency, amount from {{ source("billing", "payments") }}'
    )
    shop.load(", ".join(f"({id_}, 'EUR', 5)" for id_ in range(2_000)))
    shop.report("build")
    for earlier in on_earlier_days((shop.target / "run_results.json").read_text()):
        world.ingest(earlier)
    assert anomalies(world) == []

    shop.load(", ".join(f"({id_}, 'EUR', 5)" for id_ in range(1_000)))
    paid = shop.folder / "models" / "paid.sql"
    paid.write_text(paid.read_text().replace("currency, ", ""))
    shop.report("build")
    found = {(one["metric"], one["column"]) for one in qss_json("anomalies", "paid")}
    assert found == {("rows", None), ("schema", "currency")}


def validate_ledger(amounts):
    context = gx.get_context(mode="ephemeral")
    batch = (
        context.data_sources.add_pandas("core")
        .add_dataframe_asset("ledger")
        .add_batch_definition_whole_dataframe("all")
    )
    check = gx.expectations.ExpectColumnValuesToNotBeNull(column="amount", meta={"gating": True})
    suite = context.suites.add(gx.ExpectationSuite(name="daily", expectations=[check]))
    definition = context.validation_definitions.add(gx.ValidationDefinition(name="ledger", data=batch, suite=suite))
    action = AtlasValidationAction(name="quality", dataset="core.ledger@prod")
    checkpoint = gx.Checkpoint(name="daily", validation_definitions=[definition], actions=[action])
    checkpoint.run(batch_parameters={"dataframe": pd.DataFrame({"amount": amounts})})


def test_a_gx_failure_in_atlas_holds_a_dbt_exposure_through_openlineage(shop, server, tmp_path, world):
    tables = {name: table(name) for name in ("core.ledger@prod", "core.postings@prod")}
    export = zipped(**{"1.json": {"entity": process(*tables), "referredEntities": tables}})
    (tmp_path / "export.zip").write_bytes(export)
    qss("ingest", tmp_path / "export.zip")
    world.ingest(event(["hive://meta:9083/core.postings"], ["duckdb://local/warehouse.billing.payments"]))

    validate_ledger([5, 7])  # so that what has been built so far is known to be clean
    validate_ledger([5, None])
    (reason,) = qss_json("gate", "--inputs-of", REPORT, status=3)["reasons"]
    assert reason["path"] == [
        *tables,
        "duckdb://local/warehouse.billing.payments",
        "warehouse.shop.orders",
        "warehouse.shop.revenue",
    ]
    sources = {tuple(edge["sources"]) for edge in qss_json("lineage", REPORT, "--sources")}
    assert sources == {("atlas",), ("openlineage",), ("dbt:shop",)}

    validate_ledger([5, 7])
    qss("gate", "--inputs-of", REPORT)


def test_only_an_edit_that_can_change_values_is_a_change_of_sql(shop, world):
    model, macro = shop.folder / "models" / "gross.sql", shop.folder / "macros" / "tax.sql"
    macro.parent.mkdir()
    macro.write_text("{% macro taxed(column) %} {{ column }} * 1.19 {% endmacro %}")
    model.write_text("""{{ config(materialized="incremental") }}
        select id, {{ taxed("amount") }} as gross, '{{ run_started_at }}' as built_at, '{{ invocation_id }}' as run
        from {{ ref("orders") }} {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}""")
    shop.report("run -s gross")
    model.write_text(f"-- With tax.\n{model.read_text().replace('select id, ', 'SELECT id ,')}")
    shop.report("run -s gross")
    assert history(world, "warehouse.shop.gross").changes == []

    macro.write_text(macro.read_text().replace("1.19", "119"))
    shop.report("run -s orders gross")
    gross, orders = history(world, "warehouse.shop.gross"), history(world, "warehouse.shop.orders")
    assert [one.description for one in gross.changes] == ["the SQL of gross changed"]
    assert gross.copies == {"id": ("warehouse.shop.orders", "id", False)}
    assert (orders.changes, orders.copies.keys()) == ([], {"id", "currency", "amount"})
