"""From a failing dbt test to the all-clear, as its owners read it, with one mail setting and no policy."""

import os
import re
import sys
from pathlib import Path

import pytest

from tests.integration.dbt_projects import OLDEST, VERSIONS, DbtProject
from tests.world import qss, qss_json

pytestmark = pytest.mark.services

SCHEMA = """
version: 2
sources:
  - name: shop
    tables:
      - name: raw
        loaded_at_field: "cast('2020-01-01' as timestamp)"
        freshness: {error_after: {count: 1, period: day}}
models:
  - name: orders
    columns:
      - {name: id, tests: [unique]}
      - {name: currency, tests: [not_null]}
      - name: amount
        tests: [{not_null: {config: {where: "id = 1", error_if: ">1"}}}]
exposures:
  - {name: sales, type: dashboard, owner: {email: Cy@example.com}, depends_on: ["ref('revenue')"]}
  - {name: costs, type: dashboard, owner: {email: cy@example.com}, depends_on: ["ref('revenue')"]}
  - {name: codes, type: dashboard, owner: {email: di@example.com}, depends_on: ["ref('raw')"]}
"""
GROUPS = "groups: [{name: ann, owner: {email: ann@example.com}}, {name: bob, owner: {email: bob@example.com}}]"
FIXED = "select 1 as id, 5 as amount, 'EUR' as currency from {{ ref('raw') }} limit 1"


def owned(version, name, sql):
    """The oldest dbt has no groups."""
    owner = f"meta={{'owner': '{name}@example.com'}}" if version == OLDEST else f"group='{name}'"
    return f"{{{{ config({owner}) }}}} {sql}"


@pytest.mark.parametrize("version", VERSIONS)
def test_owners_can_act_on_their_mail(version, tmp_path, mail, monkeypatch):
    files = {
        "seeds/raw.csv": "id,amount,code\n1,5,Xyzzy\n1,,Xyzzy\n1,,Xyzzy\n2,,Xyzzy\n",
        "models/orders.sql": owned(version, "ann", "select * from {{ ref('raw') }}"),
        "models/revenue.sql": owned(version, "bob", "select sum(amount) as total from {{ ref('orders') }}"),
        "models/casts.sql": owned(version, "bob", "select cast(code as integer) as code from {{ ref('raw') }}"),
        "models/schema.yml": SCHEMA,
    }
    shop = DbtProject(tmp_path / "shop", version, files | ({} if version == OLDEST else {"models/groups.yml": GROUPS}))
    shop.environment["PATH"] += f"{os.pathsep}{Path(sys.executable).parent}"
    monkeypatch.setenv("QSS_MAIL_URL", mail.url)

    def read():
        subjects = (
            (one["To"][:-12], one["Subject"].replace(f"{shop.database}.shop.", "")[6:]) for one in mail.messages
        )
        return dict(zip([*subjects], (one.get_content().replace("\r", "") for one in mail.take()), strict=True))

    def run(when, text):
        shop.run(["sh", "-c", re.search(f"^ *{when} (.*)$", text, re.MULTILINE)[1]])

    shop.dbt("build --exclude test_type:generic", status=1)
    qss("ingest", shop.target)
    ((who, text),) = read().items()
    assert who == ("bob", "casts is failing")
    assert "it is not kept: see dbt's log or run_results.json\n  In models/casts.sql" in text

    shop.dbt("test", status=1)
    qss("ingest", shop.target)
    texts = read()
    assert [*texts] == [
        ("ann", "orders is failing"),
        ("bob", "revenue is critical because of orders"),
        ("cy", "2 datasets of yours fell because of orders"),
    ]
    to_ann, _, to_cy = texts.values()
    shown = to_ann, to_cy, qss("incidents", 2).stdout, qss("show", "orders").stdout
    for fact in (
        "not_null_orders_amount: 2 rows within its `where`",
        "Got 2 results, configured to fail if >1",
        "unique_orders_id: 1 duplicated value",
        'Referenced column "currency" not found',
        "In models/schema.yml",
    ):
        assert all(fact in text for text in shown)
    assert "Held: 3 jobs or dashboards" in to_ann
    assert not any(b"Xyzzy" in file.read_bytes() for file in tmp_path.glob("qss.db*"))
    run("To go on anyway:", to_cy)

    (tmp_path / "policy.yaml").write_text("defaults: {clear_after: 0s}")
    qss("policy", "apply", tmp_path / "policy.yaml")
    shop.write({"models/orders.sql": owned(version, "ann", FIXED)})
    run("Once it is fixed:", to_ann)
    texts = read()
    assert [*texts] == [
        (name, "orders is fixed, and what was built from it must be rebuilt") for name in ("ann", "bob")
    ]
    assert "To rebuild with dbt: qss dbt rebuild 2\n" in texts.popitem()[1]
    if version == OLDEST:  # the commands are the same on both, and that one starts sooner
        shop.run(["qss", "dbt", "rebuild", "2", "--run"])
        assert [*read()] == [(name, "orders has cleared") for name in ("ann", "bob", "cy")]

    shop.dbt("source freshness", status=1)
    qss("ingest", shop.target / "sources.json")
    (late,) = (one["detail"] for one in qss_json("show", "shop.raw")["checks"])
    assert re.fullmatch(r"Its newest row was [\d,]+ days old, and error_after is 1 day", late["message"])
    if version == OLDEST:
        assert "freshness of shop.raw" in shop.run(["sh", "-c", late["rerun"]]).stdout
