import pytest

from tests.integration.dbt_projects import VERSIONS, DbtProject

pytestmark = pytest.mark.services

PROPERTIES = """
version: 2
sources: [{name: stripe, schema: raw, tables: [{name: charges}]}]
exposures:
  - {name: board, type: dashboard, owner: {email: board@example.com}, depends_on: ["ref('revenue')"]}
"""
FILES = {
    "models/properties.yml": PROPERTIES,
    "models/staging/stripe/payments.sql": "select * from {{ source('stripe', 'charges') }}",
    "models/marts/finance/revenue.sql": "select * from {{ ref('payments') }}, {{ ref('rates') }}",
    "seeds/rates.csv": "rate\n1\n",
}


@pytest.mark.parametrize("version", VERSIONS)
def test_the_offered_policy_places_a_real_project_and_the_models_that_it_gains(world, tmp_path, version):
    project = DbtProject(tmp_path / "shop", version, FILES)
    world.now = None

    def ingest():
        project.dbt("ls")
        world.ingest((project.target / "manifest.json").read_bytes())

    ingest()
    world.policy(world.findings("dbt_domains")[0].fix)
    project.write({"models/marts/finance/tax/vat.sql": "select 1 as rate"})
    ingest()
    assert world.findings("dbt_domains") == []
    domains = {name.rpartition(".")[2]: row.domain for name, row in world.listed().items()}
    in_finance = dict.fromkeys(("revenue", "rates", "board", "vat"), "finance")
    assert domains == in_finance | {"charges": "stripe", "payments": "stripe"}
