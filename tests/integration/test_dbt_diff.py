"""`qss dbt diff` on what real dbt writes for a pull request."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from tests.integration.dbt_projects import NEWEST, OLDEST, VERSIONS, DbtProject
from tests.reference import ROOT
from tests.world import qss, qss_json

pytestmark = pytest.mark.services

SCHEMA = """
version: 2
sources:
  - name: crm
    schema: crm
    loaded_at_field: at
    freshness: {error_after: {count: 1, period: day}}
    tables: [{name: people}]
models:
  - name: orders
    columns:
      - {name: id, tests: [unique]}
      - {name: amount, tests: [not_null]}
      - {name: discount, tests: [not_null]}
      - {name: status, tests: [{accepted_values: {values: [open, paid]}}]}
exposures:
  - {name: sales, type: dashboard, owner: {email: bi@example.com}, depends_on: ["ref('orders')"]}
"""
BEFORE = {
    "seeds/raw.csv": "id,cents,discount,status,note\n1,,0,open,a\n2,250,1,paid,b\n",
    "macros/dollars.sql": "{% macro dollars(column) %}({{ column }} / 100){% endmacro %}",
    "models/stg.sql": """with source as (select * from {{ ref('raw') }}),
        renamed as (select id, {{ dollars('cents') }} as amount, discount, status, note from source)
        select * from renamed""",
    "models/passed.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('stg') }}",
    "models/orders.sql": "with passed as (select * from {{ ref('passed') }}) select * from passed",
    "models/unused.sql": "with o as (select id, discount from {{ ref('passed') }}) select id from o",
    "models/mended.sql": "select id, discount from {{ ref('stg') }}",
    "models/revenue.sql": "select status, sum(amount) as total from {{ ref('stg') }} group by 1",
    "models/statuses.sql": "select distinct status from {{ ref('passed') }}",
    "models/log.sql": """{{ config(materialized='incremental') }} select id from {{ ref('stg') }}
        {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}""",
    "models/paid.sql": "select id from {{ ref('raw') }} where status = 'paid'",
    "models/moved.sql": "select id from {{ ref('raw') }}",
    "models/off.sql": "select 1 as one",
    "models/old_name.sql": "select 2 as two",
    "models/schema.yml": SCHEMA,
    "snapshots/past.sql": """{% snapshot past %}
        {{ config(target_schema='past', unique_key='id', strategy='check', check_cols=['note']) }}
        select * from {{ ref('stg') }} {% endsnapshot %}""",
    "tests/few.sql": "select id from {{ ref('stg') }} where id > 5",
    "tests/positive.sql": "select id from {{ ref('stg') }} where id < 0",
}
AFTER = {
    "macros/dollars.sql": "{% macro dollars(column) %}({{ column }} / 1000){% endmacro %}",
    "models/stg.sql": BEFORE["models/stg.sql"].replace("discount, status, note", "status, note as remark"),
    "models/mended.sql": "select id from {{ ref('stg') }}",
    "models/paid.sql": "select id from {{ ref('raw') }} where status = 'open'",
    "models/moved.sql": "{{ config(alias='elsewhere') }} select id from {{ ref('raw') }}",
    "models/off.sql": "{{ config(enabled=false) }} select 1 as one",
    "models/old_name.sql": None,
    "models/new_name.sql": "{{ config(alias='old_name') }} select 2 as two",
    "models/schema.yml": SCHEMA.replace("amount, tests: [not_null]", "amount, tests: [{not_null: {severity: warn}}]")
    .replace("[open, paid]", "[open, paid, lost]")
    .replace("count: 1", "count: 2"),
    "tests/few.sql": "select id from {{ ref('stg') }} where id > 50",
    "tests/positive.sql": None,
    "tests/not_negative.sql": BEFORE["tests/positive.sql"],
}
TABLES = {
    "stg": {"removed": ["discount", "note"], "renamed": {"note": "remark"}, "added": ["remark"], "changed": ["amount"]},
    "passed": {"removed": ["discount", "note"], "added": ["remark"], "changed": ["amount"]},
    "orders": {"removed": ["discount", "note"], "added": ["remark"], "changed": ["amount"]},
    "past": {"removed": ["discount", "note"], "added": ["remark"], "changed": ["*"]},
    "unused": {"changed": ["*"]},
    "mended": {"removed": ["discount"]},
    "revenue": {"changed": ["total"]},
    "paid": {"changed": ["*"]},
    "moved": {"gone": True},
    "off": {"gone": True},
    "old_name": {},
}
WEAKER = {
    "not_null_orders_amount": ["severity is warn, not error"],
    "accepted_values_orders_status__open__paid": ["also accepts lost"],
    "few": ["its SQL changed"],
    "source freshness": ["error_after is 2 days, not 1 day"],
}


def tables(answer):
    fields = ("gone", "removed", "renamed", "added", "changed")
    return {one["name"]: {key: one[key] for key in fields if one[key]} for one in answer["tables"]}


def broken(answer):
    """The readers of removed columns, each with whether that is certain."""
    return {one["name"]: not one["assumed"] for one in answer["readers"] if one["effect"] == "removed"}


def kept(project, command, name, status=0):
    """Run dbt, and keep its manifest."""
    project.dbt(command, status)
    return shutil.copy(project.target / "manifest.json", project.folder.parent / f"{name}.json")


@pytest.mark.parametrize("version", VERSIONS)
def test_a_change_is_judged_alike_however_ci_compiles_it_and_what_it_calls_broken_fails(version, tmp_path):
    project = DbtProject(tmp_path / "shop", version, BEFORE)
    parse = "parse --write-manifest" if version == OLDEST else "parse"
    built = kept(project, "build", "built", status=1)
    shutil.copytree(project.target, tmp_path / "state")
    qss("ingest", project.target)

    project.write(AFTER)
    slim = f"compile --select state:modified --state {tmp_path / 'state'}" + " --defer" * (version != OLDEST)
    commands = parse, slim, "build"
    changed = [kept(project, f"{one} --target ci", f"new{n}", one == "build") for n, one in enumerate(commands)]
    results = json.loads((project.target / "run_results.json").read_text())["results"]
    errors = {one["unique_id"].split(".")[2] for one in results if one["status"] == "error"}
    assert errors == {"unused", "past", "not_null_orders_discount"}

    assert "No change" in qss("dbt", "diff", changed[0], changed[-1]).stdout
    for new in changed:
        answer = qss_json("dbt", "diff", built, new, status=3)
        assert tables(answer) == TABLES
        assert broken(answer) == dict.fromkeys(errors, True) | {"sales": False}
        assert {one["name"]: one["changes"] for one in answer["tests"]} == WEAKER
        assert [one["name"] for one in answer["tests"] if one["failing"]] == ["not_null_orders_amount"]
        assert (answer["not_judged"], answer["new_tables"], answer["saw_other_teams"]) == ([], [], True)


MODERN_SCHEMA = """
models:
  - name: orders
    latest_version: 1
    config: {contract: {enforced: true}}
    columns: [{name: id, data_type: int}, {name: tax, data_type: int}]
    versions: [{v: 1, config: {alias: orders}}, {v: 2, columns: [{include: all, exclude: [tax]}]}]
  - name: promised
    config: {contract: {enforced: true}, group: finance}
    columns: [{name: id, data_type: int}, {name: fee, data_type: int}]
  - name: loose
    config: {contract: {enforced: true}}
    columns: [{name: id, data_type: int}]
sources:
  - {name: crm, config: {loaded_at_field: at, freshness: {warn_after: {count: 1, period: day}}}, tables: [{name: t}]}
unit_tests: [{name: one, model: pinned, given: [{input: "ref('orders', v=1)", rows: []}], expect: {rows: []}}]
groups: [{name: finance, owner: {email: finance@example.com}}]
"""
PYTHON = "def model(dbt, session):\n    return dbt.ref('promised').project('id')\n"
ASKING = "select {% for one in adapter.get_columns_in_relation(ref('loose')) %}{{ one.name }}, {% endfor %} 1 as one"
MODERN = {
    "seeds/codes.csv": "code,label\n1,a\n",
    "seeds/large.csv": "text\n" + f"{'x' * 1_000}\n" * 1_100,
    "models/labels.sql": "select label from {{ ref('codes') }}",
    "models/direct.sql": "select label from {{ target.schema }}.codes",
    "models/orders_v1.sql": "select 1 as id, 2 as tax",
    "models/orders_v2.sql": "select 1 as id",
    "models/latest.sql": "select tax from {{ ref('orders') }}",
    "models/pinned.sql": "select tax from {{ ref('orders', v=1) }}",
    "models/promised.sql": "select 1 as id, 2 as fee",
    "models/loose.sql": "select 1 as id",
    "models/learned.py": PYTHON,
    "models/asking.sql": ASKING + " from {{ ref('loose') }}",
    "models/schema.yml": MODERN_SCHEMA,
}


def test_versions_contracts_seeds_and_python_models_are_judged_or_said_not_to_be(tmp_path):
    old, new = (DbtProject(tmp_path / name, NEWEST, MODERN) for name in ("old", "new"))
    schema = MODERN_SCHEMA.replace("latest_version: 1", "latest_version: 2").replace("count: 1", "count: 2")
    schema = schema.replace(", config: {alias: orders}}, {v: 2", "}, {v: 2, config: {alias: orders}")
    schema = re.sub("unit_tests: .*", "", schema)
    new.write(
        {
            "seeds/codes.csv": "code\n1\n",
            "models/promised.sql": "select 1 as id",
            "models/learned.py": PYTHON.replace("'id'", "'id + 1'"),
            "models/asking.sql": MODERN["models/asking.sql"].replace("1 as one", "2 as two"),
            "models/schema.yml": schema.replace("loose\n    config: {contract: {enforced: true}}", "loose"),
        }
    )
    old.dbt("compile")
    new.dbt("parse --target ci")

    answer = qss_json("dbt", "diff", old.target, new.target, status=3)
    assert broken(answer) == {"labels": True, "latest": True, "promised": True, "learned": False}
    assert [one["owners"] for one in answer["readers"] if one["kind"] == "contract"] == [["finance@example.com"]]
    assert {one["name"] for one in answer["not_judged"]} == {"learned", "asking", "direct"}
    assert tables(answer)["orders.v1"] == {"removed": ["tax"], "changed": ["*"]}
    assert any("An edit of large would not be seen" in notice for notice in answer["notices"])
    assert {one["on"][0]: one["changes"] for one in answer["tests"]} == {
        "loose": ["no longer enforced"],
        "crm.t": ["warn_after is 2 days, not 1 day"],
        "pinned": ["removed"],
    }


def test_the_recipe_in_the_manual_comments_on_another_teams_reader_and_fails(tmp_path, server):
    page = (ROOT / "docs/reference/pull-requests.md").read_text()
    steps = yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])["jobs"]["diff"]["steps"]
    scripts = {step["name"]: step["run"] for step in steps if "run" in step}
    project = DbtProject(tmp_path / "shop", NEWEST, {"models/orders.sql": "select 1 as id, 2 as discount"})
    for command in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit -m base"):
        project.run(["git", *command.split()])
    project.write({"models/orders.sql": "select 1 as id"})

    # GitHub's command is the one stand-in: it prints the comment.
    project.write({"bin/gh": '#!/bin/sh\ncat "$5"\n'})
    (project.folder / "bin/gh").chmod(0o755)
    path = f"{project.folder / 'bin'}:{project.programs}:{Path(sys.executable).parent}:{project.environment['PATH']}"
    project.environment |= {"PATH": path, "RUNNER_TEMP": str(tmp_path), "BASE": "HEAD", "NUMBER": "1"}
    project.run(["bash", "-ec", scripts["Compile both sides"]])
    (tmp_path / "edges.csv").write_text(f"upstream,downstream\n{project.database}.shop_ci.orders,finance.ledger\n")
    qss("ingest", tmp_path / "base/target", tmp_path / "edges.csv")
    project.run(["bash", "-ec", scripts["Compare"]], status=3)
    comment = project.run(["bash", "-ec", scripts["Comment"]]).stdout
    assert "| `finance.ledger` | other team's table | `discount` of `orders` | assumed" in comment
