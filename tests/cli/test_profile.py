"""`qss profile`, and the same from Python. tests/ge_actions/profiling has the numbers themselves."""

import json
from datetime import UTC, datetime, timedelta
from random import Random

import duckdb
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

import ge_actions
from ge_actions.profiling import sending, tables
from qss.cli.main import app
from qss.model import limits
from qss.store.tables import metadata
from tests.artifacts import model
from tests.ge_actions.profiling import engines
from tests.world import closed_port, qss, qss_json

DAYS = 45
MARKERS = ("Zq7secret", "987654321", "1987-06-05")


def orders(last_day_factor=1):
    chance, yesterday = Random(1), engines.today() - timedelta(days=1)
    rows = [
        (yesterday - timedelta(days=ago), round(chance.lognormvariate(3, 0.3), 2) * (1 if ago else last_day_factor))
        for ago in range(DAYS)
        for _ in range(chance.randint(95, 105))
    ]
    return pd.DataFrame(rows, columns=["day", "price"])


def refusal(*arguments):
    """What the command says as it fails. It runs in this process, which has loaded DuckDB already."""
    done = CliRunner().invoke(app, ["profile", *map(str, arguments)])
    assert done.exit_code
    return done.output + str(done.exception)


def test_history_is_learned_in_one_pass_and_prices_in_cents_stand_out(tmp_path, world):
    file, arguments = tmp_path / "orders.csv", ("--dataset", "sales.orders", "--by", "day")
    orders(last_day_factor=100).to_csv(file, index=False)
    done = qss("profile", file, *arguments)
    assert "sales.orders: anomalous" in done.stdout
    assert "Wrote to" in done.stderr
    (anomaly,) = qss_json("anomalies")
    assert (anomaly["metric"], anomaly["column"]) == ("level", "price")
    assert anomaly["message"] in done.stdout

    orders().to_csv(file, index=False)
    report = qss_json("profile", file, *arguments, "--since", "3d", "--no-score")
    assert (report["state"], report["batches"], report["unchanged"], report["scoring"]) == ("normal", 1, 2, None)


def test_only_numbers_leave_the_data(tmp_path, server, world, monkeypatch):
    text, number, day = MARKERS
    rows = [(f"2026-03-{9 + at // 6:02}", text, number, day) for at in range(7)] + [(text, text, number, day)]
    types = {"day": "varchar", "name": "varchar", "salary": "bigint", "born": "date"}
    sources = [kind(tmp_path).create(types, rows) for kind in (engines.Csv, engines.Parquet, engines.Sqlite)]
    seen, request = [], ge_actions.ServiceClient.request
    monkeypatch.setattr(
        ge_actions.ServiceClient, "request", lambda *args, **body: seen.append(body) or request(*args, **body)
    )
    for source in sources:
        seen.append(ge_actions.profile(source, "orders", by="day"))
    done = qss("profile", sources[0], "--dataset", "orders", "--json")
    refused = refusal(sources[0], "--dataset", "orders", "--by", "name")
    with world.service.store.read() as db:
        stored = [db.execute(table.select()).all() for table in metadata.sorted_tables]

    everything = repr([seen, stored, done.stdout, done.stderr, refused])
    assert "holds no dates" in refused
    assert "salary" in repr(seen[0])
    assert "salary" in repr(stored)
    assert [marker for marker in MARKERS if marker in everything] == []


@pytest.mark.parametrize(("limit", "most"), [("MAX_BATCHES", DAYS // 3), ("MAX_VALUES", 100)])
def test_many_batches_go_in_several_requests_and_give_one_report(server, monkeypatch, limit, most):
    assert sending.MAX_VALUES == limits.MAX_PROFILED_VALUES
    assert (sending.MAX_BATCHES, tables.MAX_COLUMNS) == (limits.MAX_BATCH, limits.MAX_PROFILED_COLUMNS)
    assert sending.MAX_REQUEST_BYTES < limits.MAX_BYTES
    monkeypatch.setattr(sending, limit, most)
    faulty = orders(last_day_factor=100)
    today = orders().query("day == day.max()").assign(day=engines.today())
    report = ge_actions.profile(pd.concat([faulty, today]), "sales.orders", by="day")
    assert (report["batches"], report["state"]) == (DAYS + 1, "normal")
    assert [(one["metric"], one["state"]) for one in report["anomalies"]] == [("level", "past")]


def test_a_column_in_another_letter_case_keeps_its_history(server):
    ge_actions.profile(orders().query("day < day.max()"), "sales.orders", by="day")
    last = orders(last_day_factor=100).query("day == day.max()").rename(columns=str.upper)
    report = ge_actions.profile(last, "sales.orders", by="day")
    assert [(one["metric"], one["column"]) for one in report["anomalies"]] == [("level", "price")]


def test_a_past_file_is_dated_by_its_time(server):
    time = datetime.now(UTC) - timedelta(days=3)
    reports = [ge_actions.profile(orders(), "sales.orders", time=spelled) for spelled in (time, str(time))]
    assert [(one["state"], one["unchanged"]) for one in reports] == [("learning", 0), ("learning", 1)]


def test_a_pipeline_goes_on_without_the_service_unless_it_asks_not_to():
    client = ge_actions.ServiceClient(closed_port())
    with pytest.warns(ge_actions.QualityWarning, match="profile of orders was not stored"):
        assert ge_actions.profile(orders(), "orders", client=client) is None
    with pytest.raises(ge_actions.Unreachable):
        ge_actions.profile(orders(), "orders", client=client, on_error="raise")


def test_a_mistake_is_named_and_makes_no_store(tmp_path):
    done = qss("profile", "absent.csv", "--dataset", "a", status=1, cwd=tmp_path)
    assert done.stderr == "qss: cannot read absent.csv: there is no such file\n"
    assert "Error: Invalid value: give a SOURCE and its --dataset" in refusal("absent.csv")
    assert "Error: Invalid value: --since and --with-today" in refusal("absent.csv", "--dataset=a", "--since=7d")
    assert "absent: cannot be read" in refusal("--dbt", tmp_path / "absent")
    assert not (tmp_path / "qss.db").exists()


def dbt_project(folder, output, database="db"):
    nodes = [model(name, "table") | {"database": database} for name in ("orders", "unbuilt")]
    manifest = {"metadata": {"generated_at": "2026-01-01T00:00:00Z"}, "nodes": {one["name"]: one for one in nodes}}
    (folder / "target").mkdir()
    (folder / "target" / "manifest.json").write_text(json.dumps(manifest))
    (folder / "dbt_project.yml").write_text("profile: shop")
    (folder / "profiles.yml").write_text(yaml.dump({"shop": {"target": "prod", "outputs": {"prod": output}}}))
    return folder / "target"


def test_a_dbt_table_that_fails_loses_no_other(tmp_path, world, monkeypatch):
    target = dbt_project(tmp_path, {"type": "duckdb", "path": "{{ env_var('QSS_SHOP') }}"})
    (tmp_path / "orders.csv").write_text("id\n1\n2\n")
    with duckdb.connect(tmp_path / "db.duckdb") as db:
        db.execute(f"SET file_search_path = '{tmp_path}'; CREATE VIEW orders AS FROM 'orders.csv'")
    assert "environment variable QSS_SHOP" in refusal("--dbt", target)

    monkeypatch.setenv("QSS_SHOP", "db.duckdb")  # with another prefix, the command would have to start afresh
    report = qss_json("profile", "--dbt", target, "--by", "day", status=1)
    assert [(one["dataset"], one["rows"]) for one in report["profiles"]] == [("db.main.orders", 2)]
    assert "measured whole" in report["profiles"][0]["notices"][0]
    assert "has no table 'db.main.unbuilt'" in report["errors"][0]


def test_another_dbt_adapter_is_told_to_give_a_url(tmp_path):
    target = dbt_project(tmp_path, {"type": "snowflake"})
    assert "not snowflake, so give the database's URL" in refusal("--dbt", target)


@pytest.mark.services
def test_dbts_postgres_profile_is_read_and_its_password_goes_nowhere(tmp_path, postgres, monkeypatch):
    url = postgres.new_database()
    engines.Postgres(url).run("CREATE SCHEMA main; CREATE TABLE main.orders AS SELECT 1 AS id")
    name = url.rpartition("/")[2]
    output = {"type": "postgres", "host": "127.0.0.1", "user": "qss", "role": "qss", "dbname": name}
    output |= {"port": "{{ env_var('SHOP_PORT') | as_number }}", "password": f"{MARKERS[0]}@/"}
    monkeypatch.setenv("SHOP_PORT", str(postgres.port))
    target = dbt_project(tmp_path, output, name)
    for source in ([], [url.replace("qss@", f"qss:{MARKERS[0]}@")]):
        done = qss("profile", *source, "--dbt", target, status=1)
        assert f"{name}.main.orders: learning (1 row)" in done.stdout
        assert MARKERS[0] not in done.stdout + done.stderr
    assert all(MARKERS[0].encode() not in file.read_bytes() for file in tmp_path.glob("qss.db*"))
