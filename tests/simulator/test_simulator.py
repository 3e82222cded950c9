import json
import subprocess
from datetime import UTC, datetime

import pytest

from qss.simulator import artifacts
from qss.simulator.company.synthetic import Company
from tests.integration.test_dbt import DBT
from tests.world import qss, qss_json


def test_the_command_leaves_its_tables_and_a_store(tmp_path, monkeypatch):
    said = qss("simulate", "--size", 4, "--nights", 1, "--fault", "late", "--folder", tmp_path / "s").stdout
    assert "damaged" in said
    monkeypatch.setenv("QSS_DATABASE_URL", f"sqlite:///{tmp_path}/s/demo.db")
    assert (len(qss_json("list")), (tmp_path / "s/warehouse.duckdb").exists()) == (4, True)


@pytest.mark.services
def test_real_dbt_makes_the_same_manifest_of_the_same_models(tmp_path):
    company = Company(8, 0, "cyclic")
    sql = {model.name: model.query.sql for model in company.models}
    ours = artifacts.manifest(sql, company.edges[1:], datetime.now(UTC))
    sources = [{"name": one["schema"], "tables": [{"name": one["name"]}]} for one in ours["sources"].values()]
    schemas = {one["name"]: {"+schema": one["schema"]} for one in ours["nodes"].values()}
    files = {
        "dbt_project.yml": json.dumps({"name": "simulated", "profile": "p", "models": {"simulated": schemas}}),
        "profiles.yml": "p: {target: dev, outputs: {dev: {type: duckdb, path: w.duckdb}}}",
        "macros/schema.sql": "{% macro generate_schema_name(name, node) %}{{ name }}{% endmacro %}",
        "models/sources.yml": json.dumps({"sources": sources}),
    } | {f"models/{one['name']}.sql": one["raw_code"] + "\n" for one in ours["nodes"].values()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    subprocess.run([DBT, "compile", "--no-send-anonymous-usage-stats"], cwd=tmp_path, check=True)
    real = json.loads((tmp_path / "target/manifest.json").read_text())

    def compared(node):
        unquoted = node["compiled_code"].replace('"w".', "").replace('"', "")
        return node["raw_code"], node["checksum"], unquoted, set(node["depends_on"]["nodes"])

    assert real["sources"].keys() == ours["sources"].keys() != set()
    assert {key: compared(one) for key, one in real["nodes"].items()} == {
        key: compared(one) for key, one in ours["nodes"].items()
    }
