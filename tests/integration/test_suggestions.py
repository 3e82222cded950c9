"""Suggested checks in real dbt, and in the releases of GX before 1.0."""

import json
import os
import subprocess
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from tests.advice.suggestions.orders import ODD_NAMES, asked, orders, profiled
from tests.integration.test_dbt import Shop
from tests.sources.test_odcs import contract, judged
from tests.world import qss

pytestmark = pytest.mark.services

TABLES = ("billing.payments", "shop.orders", "shop.currencies", "shop.revenue_history")
MORE_MODELS = """
models:
  - name: staged
    config: {materialized: view}
    columns: [{name: code, data_tests: [{accepted_values: {arguments: {values: [EUR, USD]}}}]}]
  - {name: described, description: It has no tests., config: {materialized: view}}
"""
OLD_GX = """
import json, sys
import pandas as pd
import great_expectations as gx
from great_expectations.core.expectation_suite import expectationSuiteSchema

for name in ("good", "bad"):
    suite = expectationSuiteSchema.loads(open("suite.json").read())
    suite = gx.core.ExpectationSuite(**suite) if isinstance(suite, dict) else suite
    print(gx.from_pandas(pd.read_csv(name + ".csv")).validate(suite).statistics["unsuccessful_expectations"])
"""


def load(shop, *changes):
    rows = pd.DataFrame({"id": range(1, 1_001), "currency": "EUR", "amount": 5} | dict.fromkeys(ODD_NAMES, -1))
    with duckdb.connect(shop.folder / "warehouse.duckdb") as db:
        db.register("rows", rows)
        db.execute("create schema if not exists billing; create or replace table billing.payments as from rows")
        for change in changes:
            db.execute(f"update billing.payments set {change} where id = 2")


def outcomes(shop, status):
    results = json.loads((shop.target / "run_results.json").read_text())["results"]
    return {one["unique_id"].split(".")[2] for one in results if one["status"] == status}


def test_the_tests_load_beside_a_projects_own_or_merged_into_them_and_fail_on_bad_rows(tmp_path, world):
    world.now = None
    load(shop := Shop(tmp_path / "shop"))
    shop.report("build")
    with duckdb.connect(shop.folder / "warehouse.duckdb") as db:
        for table in TABLES:
            profiled(world, db, f"warehouse.{table}")
    keys = {
        "shop.currencies": ["code"],
        "shop.revenue_history": ["dbt_scd_id"],
        "shop.orders": ["currency", "amount", "id"],
        "shop.revenue": ["currency", "total"],
    }
    promised = contract(
        schema=[
            {"name": table, "properties": [{"name": name, "primaryKey": True} for name in key]}
            for table, key in keys.items()
        ]
    )
    world.ingest(promised)

    written = {table: shop.folder / "models" / f"{table}.yml" for table in (*TABLES, "shop.revenue")}
    for table, file in written.items():
        file.write_text(asked(world, table, format="dbt").file)
    shop.dbt("test")
    passed = outcomes(shop, "pass")
    assert {"orders_amount_positive", "payments_id_unique", "currencies_code_unique"} <= passed
    assert sum(name.startswith("payments_") and "not_null" in name for name in passed) == 3 + len(ODD_NAMES)

    for table in ("billing.payments", "shop.orders", "shop.revenue_history"):
        written[table].unlink()
        assert "Added" in qss("suggest", table, "--into", shop.folder).stderr
    shop.report("--warn-error test")
    assert outcomes(shop, "pass") == passed
    assert set(judged(world, promised)) == {"kept"}
    for table in ("billing.payments", "shop.orders", "shop.revenue"):
        assert not asked(world, table, format="dbt").suggestions

    quoted = (name.replace('"', '""') for name in ODD_NAMES)
    load(shop, ", ".join(["id = 1, amount = 0", *(f'"{name}" = null' for name in quoted)]))
    shop.dbt("test --select source:billing", status=1)
    assert {"payments_id_unique", "payments_amount_positive"} <= outcomes(shop, "fail")
    assert len(outcomes(shop, "fail")) == 2 + len(ODD_NAMES)
    assert not outcomes(shop, "error")


def test_lists_and_ranges_reach_dbt_from_a_consumer_and_from_a_contract(tmp_path, world):
    world.now = None
    load(shop := Shop(tmp_path / "shop"), "currency = 'USD'")
    models = shop.folder / "models"
    (models / "staged.sql").write_text("select currency as code, * from {{ source('billing', 'payments') }}")
    (models / "described.sql").write_text("select * from {{ ref('staged') }}")
    (models / "more.yml").write_text(MORE_MODELS)
    shop.report("build --select staged described")
    odd = {"metric": "invalidValues", "mustBe": 0, "arguments": {"validValues": ["EUR", "USD", "it's", "{{ 1 }}"]}}
    columns = [
        {"name": "code", "quality": [odd | {"name": "known code"}]},
        {"name": "amount", "logicalTypeOptions": {"exclusiveMinimum": 0, "maximum": 5}},
        {"name": "id", "logicalTypeOptions": {"maximum": 1_000}},
    ]
    world.ingest(promised := contract(name="shop.described", table={"properties": columns}))
    for table in ("payments", "described"):
        (models / f"{table}.yml").write_text(asked(world, table, format="dbt").file)
    tests = {
        "payments_currency_in_list",
        *(f"described_{one}" for one in ("code_in_list", "amount_in_range", "id_in_range")),
    }
    shop.report(f"test --select {' '.join(tests)}")
    assert outcomes(shop, "pass") == tests
    assert judged(world, promised)[0] == "kept"
    load(shop, "currency = 'GBP', amount = 0, id = 1001")
    shop.dbt(f"test --select {' '.join(tests)}", status=1)
    assert outcomes(shop, "fail") == tests


@pytest.mark.parametrize("release", ["0.15", "0.18"])
def test_the_suite_loads_in_old_gx(world, tmp_path, release):
    profiled(world, rows := orders(), by="day")
    (tmp_path / "suite.json").write_text(asked(world, tool_version=release).file)
    rows.to_csv(tmp_path / "good.csv", index=False)
    rows.assign(amount=-1, currency="eur").to_csv(tmp_path / "bad.csv", index=False)
    python = Path(__file__).parents[2] / f".venv-gx{release}" / "bin" / "python"
    environment = os.environ | {"GE_USAGE_STATS": "false"}
    done = subprocess.run([python, "-c", OLD_GX], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["0", "3"], done.stderr
