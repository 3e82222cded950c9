import json
import shlex
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import requests

from qss.simulator import bank
from tests.world import checks, closed_port, qss, qss_json

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(params=["local", "server"])
def anywhere(request):
    if request.param == "server":
        request.getfixturevalue("server")
    qss("ingest", EXAMPLES / "lineage.csv", EXAMPLES / "results.jsonl")


@pytest.mark.usefixtures("anywhere")
def test_the_main_job():
    rows = {row["dataset"]: row["trust_score"] for row in qss_json("list")}
    assert rows == {"sales.orders": 100, "risk.exposure": 66.67, "aml.screening": 58.67, "reporting.report": 78.67}
    assert qss_json("lineage", "reporting.report", "--depth=1") == [
        {"upstream": "aml.screening", "downstream": "reporting.report"}
    ]
    shown = qss("show", "screening").stdout
    assert "-21.33  risk.exposure, upstream" in shown
    assert "failed total in range\n  `-> aml.screening" in shown

    assert "total in range" in qss("gate", "--inputs-of", "reporting.report", status=3).stdout
    assert "inputs of reporting.report" in qss("holds").stdout
    release = qss_json("gate", "aml.screening", status=3)["reasons"][0]["release"]
    assert "Wrote to" in qss(*shlex.split(release)[1:], "--json").stderr
    qss("gate", "--inputs-of", "reporting.report")
    qss("retire", "risk.exposure", "--suite", "daily")
    assert "retirement" in qss("history", "risk.exposure").stdout


@pytest.mark.usefixtures("anywhere")
def test_policy_and_the_other_views():
    assert "would change" in qss("policy", "check", EXAMPLES / "policy.yaml").stdout
    assert qss_json("policy", "history") == []
    assert qss_json("policy", "apply", EXAMPLES / "policy.yaml")["applied"]
    assert "hold_below: 70" in qss("policy", "show").stdout
    assert "domains.risk.checks: added" in qss("policy", "history").stdout
    assert "violations" in qss("domains").stdout
    assert "reporting.report is marked critical" in qss("doctor", "--strict", status=1).stdout
    assert qss_json("doctor")["ok"]
    assert qss_json("score")["changed"] == 0
    assert len(qss("list", "--limit", "2").stdout.splitlines()) == 3
    assert qss("gate", "nope", "--on-error", "allow", status=1).stderr.startswith("qss: no dataset matches 'nope'")


@pytest.mark.usefixtures("anywhere")
def test_a_bad_file_is_one_line_and_the_others_load(tmp_path):
    (folder := tmp_path / "in" / "deep").mkdir(parents=True)
    (folder / "bad.json").write_text(json.dumps([{"dataset": "kept", "checks": checks("F")}, {"dataset": "b"}]))
    (folder / "good.JSON").write_text(json.dumps({"checks": checks("p")}))
    (folder / "notes.md").write_text("not ours")
    done = qss("ingest", tmp_path / "in", tmp_path / "missing.csv", "--dataset", "new", status=1)
    assert [line for line in done.stderr.splitlines() if line.startswith("qss:")] == [
        f"qss: {folder / 'bad.json'}: [1].checks: is missing",
        f"qss: {tmp_path / 'missing.csv'}: cannot be read: No such file or directory",
    ]
    assert {"new", "kept", "b"} & {row["dataset"] for row in qss_json("list")} == {"new", "kept"}


def test_no_score_stores_no_scores_and_the_gate_still_knows():
    qss("ingest", "-", "--no-score", input=json.dumps({"dataset": "a", "checks": checks("F")}))
    assert qss_json("history", "a", "--kind", "score") == []
    qss("gate", "a", status=3)


def test_validated_since_takes_an_age():
    qss("ingest", "-", input=json.dumps({"dataset": "a", "checks": checks("p")}))
    qss("gate", "a", "--validated-since", "1h")
    qss("gate", "a", "--validated-since", "0s", status=3)


@pytest.mark.parametrize(
    "arguments", ["gate", "gate a --min-trust 101", "gate a --wait soon", "list --status red", "ingest x --map y"]
)
def test_wrong_usage_exits_2(arguments):
    assert qss(*arguments.split(), status=2).stdout == ""


def test_an_unreachable_service_holds_unless_told_to_allow(monkeypatch):
    monkeypatch.setenv("QSS_URL", closed_port().replace("://", "://user:hunter2@"))
    answer = qss_json("gate", "a", status=3)
    assert (answer["reasons"][0]["code"], "hunter2" in str(answer)) == ("unreachable", False)
    assert qss_json("gate", "a", "--on-error", "allow")["warnings"][0]["code"] == "unreachable"
    assert len(qss("list", status=1).stderr.splitlines()) == 1


def test_wait_returns_when_the_hold_lifts(world, server):
    world.result("a", "F")
    qss("gate", "a", "--wait", "0.1s", status=3)
    threading.Timer(1.5, world.result, ["a", "P"]).start()
    qss("gate", "a", "--wait", "60s")


def test_names_stay_text_on_a_terminal(world):
    world.result("[red]a\x1b[2J\nb", [{"name": "x\ry", "status": "failed"}])
    printed = qss("list").stdout + qss("show", "[red]a\x1b[2J\nb").stdout
    assert "[red]a\\x1b[2J\\nb" in printed
    assert "x\\ry" in printed


@pytest.mark.parametrize("arguments", [["--help"], ["gate", "sales.orders"]])
def test_help_and_a_remote_gate_import_nothing_heavy(example, server, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "qss", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "flask", "great_expectations", "sqlalchemy", "networkx"}


def test_serve_answers_what_show_prints_and_stops_cleanly(example):
    command = [sys.executable, "-m", "qss", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().split()[-1]
            assert requests.get(f"{url}/datasets/aml.screening/quality").json() == qss_json("show", "aml.screening")
            assert "cannot listen" in qss("serve", "--port", url.rpartition(":")[2], status=1).stderr
        finally:
            process.terminate()
    assert process.returncode == 0


def test_serve_listens_on_loopback_only():
    assert "loopback only" in qss("serve", "--host", "0.0.0.0", status=1).stderr


def test_the_demo_tells_its_story_and_leaves_the_real_store_alone(tmp_path, monkeypatch):
    demo = qss("demo", "--no-serve", cwd=tmp_path)
    assert demo.stderr.index("Loading Great Expectations") < demo.stderr.index("Validated 10 of")
    good_night, bad_night = demo.stdout.split("2. The next night")
    assert "ALLOW" in good_night
    assert "path: reference.fx_rates -> risk.exposure -> aml.screening" in bad_night.split("HOLD")[1]
    assert "To reporting: [QSS] 3 datasets of reporting fell because of reference.fx_rates" in bad_night
    assert ["customer.accounts", "customer_id"] in [line.split()[:2] for line in bad_night.splitlines()]
    assert not (tmp_path / "qss.db").exists()

    monkeypatch.setenv("QSS_DATABASE_URL", f"sqlite:///{tmp_path}/qss-demo/demo.db")
    rows = {row["dataset"]: row for row in qss_json("list")}
    assert len({row["domain"] for row in rows.values()}) == 8
    assert rows["risk.exposure"]["cqs"] < 100
    assert (rows["aml.screening"]["cqs"], rows["aml.screening"]["trust_score"]) == (100, 36)

    silent = bad_night.split("7. A fault that no check catches")[1]
    assert ("level of balance" in silent, "1. Likely cause: transactions.payments (amount)" in silent) == (True, True)
    assert {rows[name]["cqs"] for name in bank.PROFILED} == {100}
    assert {one["state"] for one in qss_json("anomalies", "--all")} == {"open"}  # none on the ordinary nights


def test_undated_results_of_one_call_take_the_worst_whatever_their_order(tmp_path):
    for name, outcome in (("1.json", "F"), ("2.json", "P")):
        (tmp_path / name).write_text(json.dumps({"dataset": "a", "checks": checks(outcome)}))
    qss("ingest", tmp_path / "1.json", tmp_path / "2.json")
    qss("gate", "a", status=3)


def test_doctor_asks_the_servers_that_its_service_was_built_with(world, monkeypatch):
    monkeypatch.setenv("QSS_REDIS_URL", "redis://127.0.0..1")
    assert [one["code"] for one in qss_json("doctor")["findings"]] == ["redis_unreachable"]
    monkeypatch.setenv("QSS_LEASE", "soon")
    assert world.findings("redis_unreachable") == []
