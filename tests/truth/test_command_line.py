"""The real `dbt` and `qss` commands, on a store that does not exist yet and has no policy."""

import os
import subprocess

import duckdb
import pytest

from tests.truth.dbt_project import relation, write_models, write_settings
from tests.truth.library import ROOT
from tests.truth.story import Story, table
from tests.world import qss

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("truth")]

TABLES = (
    table("orders", "source"),
    table("regions", "table", "orders", "no_amount"),
    table("sales", "table", "orders", test="column"),
    table("report", "view", "sales", "summary"),
)


def test_a_failing_dbt_build_holds_what_is_damaged_until_it_is_rebuilt(tmp_path):
    write_settings(tmp_path)
    write_models(Story("shop", "dbt", TABLES, ()), tmp_path)

    def build(amount, status):
        """Returns the models that then hold a bad row."""
        with duckdb.connect(tmp_path / "warehouse.duckdb") as db:
            db.execute(f"""create schema if not exists raw; create or replace table raw.orders as
                from (values (1, 'eu', 10, ''), (2, 'us', {amount}, '')) t(id, region, amount, trail)""")
        command, environment = [ROOT / ".venv-dbt/bin/dbt", "build"], os.environ | {"DO_NOT_TRACK": "1"}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        qss("ingest", "target/", cwd=tmp_path)
        with duckdb.connect(tmp_path / "warehouse.duckdb") as db:
            return [one.name for one in TABLES[1:] if db.sql(f"from {relation(one)} where amount < 0").fetchall()]

    assert build(20, status=0) == []
    assert build(-20, status=1) == ["sales", "report"]
    assert "not_negative" in qss("gate", "sales", status=3).stdout
    qss("gate", "report", status=3)
    qss("gate", "regions")

    assert build(20, status=0) == []
    qss("gate", "sales", "report", "regions")
