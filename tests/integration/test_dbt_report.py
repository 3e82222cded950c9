"""The report after a day of a real dbt project, with no server."""

import pytest

from tests.integration.dbt_projects import NEWEST, DbtProject
from tests.world import qss, qss_json

pytestmark = pytest.mark.services

FILES = {
    "models/orders.sql": "select 1 as id",
    "models/revenue.sql": "select count(*) as orders from {{ ref('orders') }}",
    "models/schema.yml": "{version: 2, models: [{name: orders, columns: [{name: id, tests: [not_null]}]}]}",
}


def test_a_fixed_hold_is_told_from_an_overridden_one_and_the_test_flaps(tmp_path):
    project = DbtProject(tmp_path / "shop", NEWEST, FILES)

    def build(value, status):
        project.write({"models/orders.sql": f"select {value} as id"})
        project.dbt("build", status)
        qss("ingest", project.target)
        qss("gate", "--inputs-of", "shop.revenue", status=3 if status else 0)

    build("null", 1)
    qss("ack", "shop.orders")
    build("1", 0)
    build("null", 1)
    qss("override", "shop.orders", "--reason", "a test order")
    build("1", 0)

    report = qss_json("report")
    assert {how: number for how, number in report["holds"]["endings"].items() if number} == {
        "fixed": 1,
        "overridden": 1,
    }
    assert report["incidents"]["to_acknowledge"]["count"] == 1
    assert "- `not_null_orders_id` on `warehouse.shop.orders`: 3 changes in 4 runs" in qss("report").stdout
