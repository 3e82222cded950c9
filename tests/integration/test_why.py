"""New nulls in a source, which real dbt first catches three models further down."""

import pytest

from tests.integration.test_dbt import Shop
from tests.world import codes, qss, qss_json

pytestmark = pytest.mark.services

PAYMENTS = "warehouse.billing.payments"
MODELS = {
    "booked.sql": "{{ config(materialized='table') }} select id, amount from {{ ref('orders') }}",
    "report.sql": "{{ config(materialized='table') }} select id, amount from {{ ref('booked') }}",
    "amounts.sql": "select amount from {{ source('billing', 'payments') }}",
    "ids.sql": "select id from {{ source('billing', 'payments') }}",
    "report.yml": "models: [{name: report, columns: [{name: amount, data_tests: [not_null]}]}]",
}
POLICY = """
domains:
  billing: {{datasets: ['*.billing.*'], notify: [{billing}]}}
  reporting: {{datasets: ['*.report'], notify: [{reporting}]}}
"""


def test_the_source_is_blamed_and_its_owner_is_told(tmp_path, world, mail):
    world.now, shop = None, Shop(tmp_path / "shop")
    world.policy(POLICY.format(billing=mail.route("billing"), reporting=mail.route("reporting")))
    for name, text in MODELS.items():
        (shop.folder / "models" / name).write_text(text)
    for nulls in (0, 15):
        shop.load(", ".join(f"({id_}, 'EUR', {'null' if id_ < nulls else 5})" for id_ in range(100)))
        shop.dbt("build", status=int(nulls > 0))
        profiled = [one["dataset"] for one in qss_json("profile", "--dbt", shop.target, "--no-score")["profiles"]]
        qss("ingest", shop.target)
    chain = [PAYMENTS, "warehouse.shop.orders", "warehouse.shop.booked", "warehouse.shop.report"]
    assert [name for name in profiled if name in chain] == chain

    answer = qss_json("why", "shop.report")
    (cause,) = answer["causes"]
    assert (cause["dataset"], cause["columns"], cause["certainty"]) == (PAYMENTS, ["amount"], "likely")
    way, seen, *rest = cause["evidence"]
    assert way == f"`amount` comes unchanged from {PAYMENTS}, through {chain[1]} and {chain[2]}."
    assert seen.startswith(f"On {PAYMENTS}, 15% of `amount` was null at ")
    assert "The SQL between has not changed." in rest

    assert {"warehouse.shop.amounts", "warehouse.shop.ids"} & set(answer["suspects"]) == {"warehouse.shop.amounts"}
    gate = world.gate("shop.amounts")
    assert (gate.decision, "suspect" in codes(gate.warnings)) == ("allow", True)

    assert {one["To"]: one["Subject"] for one in mail.messages} == {
        "billing@example.com": f"[QSS] {PAYMENTS} is the likely cause of what went wrong on warehouse.shop.report",
        "reporting@example.com": "[QSS] warehouse.shop.report is failing",
    }
