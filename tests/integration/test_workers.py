"""Replicas and workers on PostgreSQL and Redis."""

import json
import re
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from qss.documents import operations as op
from qss.model.errors import InvalidInput
from qss.service.scheduler.lease import Lease
from qss.settings import Settings
from qss.store.outcomes import scores
from qss.worker.queue import RunQueue
from tests.checkpoints import register
from tests.integration.company import logged, stop
from tests.servers import eventually
from tests.world import checks, qss, qss_json

pytestmark = pytest.mark.services


def post(api, dataset, outcomes):
    requests.post(f"{api.url}/results", json={"dataset": dataset, "checks": checks(outcomes)}).raise_for_status()


def stored(world):
    with world.service.store.read() as db:
        return {name: score.trust_score for name, score in scores.stored(db).items()}


def test_a_burst_on_two_replicas_makes_one_run_and_each_sees_the_others_results(company, redis):
    company.world.edges(*(f"a.t{number} > b.report" for number in range(20)))
    replicas = [company.serve(QSS_LEASE="1h") for _ in range(2)]
    for number in range(20):
        post(replicas[number % 2], f"a.t{number}", "F")
        assert requests.get(f"{replicas[1 - number % 2].url}/gate?dataset=a.t{number}").json()["decision"] == "hold"
    assert eventually(lambda: redis.client.llen("qss")) == 1
    assert stored(company.world) == {}

    worker = company.start("worker", QSS_LEASE="1h")  # so that only a message can start its later runs
    eventually(lambda: stored(company.world).get("b.report") == 20 and not redis.client.exists("qss:run-asked"))
    post(replicas[0], "new.table", "p")
    eventually(lambda: "new.table" in stored(company.world))

    assert [stop(process) for process in (worker, *replicas)] == [0, 0, 0]
    assert [line["changed"] for line in logged(worker) if line["message"] == "scored"] == [21, 1]
    assert {"time", "level", "caller", "seconds"} <= logged(replicas[0])[-1].keys()


def test_calculate_gives_a_job_that_any_replica_can_report_on(company, monkeypatch):
    company.world.result("a.t", "pf")
    one, other = company.serve(), company.serve()
    asked = requests.post(f"{one.url}/scores/calculate")
    assert (asked.status_code, asked.json()["state"]) == (202, "queued")
    job = f"{other.url}/scores/jobs/{asked.json()['id']}"
    assert requests.get(job).json()["state"] == "queued"
    company.start("worker")
    assert eventually(lambda: requests.get(job).json()["report"])["statuses"] == {"critical": 1}
    monkeypatch.setenv("QSS_URL", one.url)
    assert qss_json("score")["datasets"] == 1


def test_with_redis_down_results_are_taken_the_gate_answers_and_scores_follow(company, redis):
    redis.stop()
    company.world.edges("a.t > b.t")
    api, worker = company.serve(), company.start("worker", QSS_LEASE="2s")
    post(api, "a.t", "F")
    assert requests.get(f"{api.url}/gate?dataset=b.t").json()["decision"] == "hold"
    eventually(lambda: stored(company.world) == {"a.t": 0, "b.t": 20})
    assert [stop(api), stop(worker)] == [0, 0]
    redis.start()


def test_results_come_in_while_a_scoring_run_writes(company):
    with Lease(company.world.service) as lease, lease.transaction():
        assert company.world.result("a.t", "F").results == 1
        assert company.world.holds("a.t")
    assert len(company.world.call(op.HOLDS).items) == 1


def test_writers_that_wait_leave_room_for_the_gate(company):
    company.world.result("a.t", "p")
    api, result = company.serve(), {"dataset": "b.t", "checks": checks("p")}
    with ThreadPoolExecutor(40) as pool:
        with company.world.service.store.write():
            posts = [pool.submit(requests.post, f"{api.url}/results", json=result) for _ in range(40)]
            eventually(lambda: sum(one.done() for one in posts) == 16)
            assert requests.get(f"{api.url}/gate?dataset=a.t", timeout=20).json()["decision"] == "allow"
        assert sorted(one.result().status_code for one in posts) == [200] * 24 + [503] * 16


def test_processes_that_start_together_on_an_empty_database_all_succeed(company):
    assert [process.wait() for process in [company.start("migrate") for _ in range(4)]] == [0] * 4


def test_a_name_too_long_for_an_index_is_bad_input_and_no_outage(company):
    name = "".join(chr(0x20000 + number * 7919 % 40_000) for number in range(1_000))
    with pytest.raises(InvalidInput, match="long name"):
        company.world.result(name, "p")
    with pytest.raises(InvalidInput, match="longer than 2,600 bytes"):
        company.world.ingest({"upstream": name[:671], "downstream": "b"})


def test_metrics(company):
    world, api = company.world, company.serve()
    world.policy("domains: {a: {notify: {webhook: '${UNSET}'}}}")
    world.result("a.t", "pf")
    world.gate("a.t")
    world.score()
    token = world.call(op.CREATE_TOKEN, name="prometheus", role="reader").token
    assert requests.get(f"{api.url}/metrics").status_code == 401
    text = requests.get(f"{api.url}/metrics", headers={"Authorization": f"Bearer {token}"}).text
    found = {family.name: family.samples[0].value for family in text_string_to_metric_families(text)}
    assert (found["qss_holds"], found["qss_incidents"], found["qss_domain_trust"]) == (1, 1, 50)
    assert (found["qss_outbox_depth"], found["qss_outbox_dead"]) == (2, 0)  # the incident and the hold
    assert 0 < found["qss_scoring_duration_seconds"] < 60
    assert 0 < found["qss_scoring_age_seconds"] < 60


def test_each_query_of_the_dashboard(company):
    world = company.world
    world.edges("a.t > b.t", "a.gone > b.t")
    for outcomes in ("p", "pf"):
        world.result("a.t", outcomes)
        world.score()
    world.retire("a.gone")
    world.score()
    dashboard = json.loads((Path(__file__).parents[2] / "grafana" / "dashboard.json").read_text())
    queries = {panel["id"]: panel["targets"][0]["rawSql"] for panel in dashboard["panels"]}
    queries |= {one["name"]: one["query"] for one in dashboard["templating"]["list"] if one["type"] == "query"}
    as_grafana_expands_them = {
        "$domain": "'a','b'",
        "${dataset:sqlstring}": "'a.t'",
        "$__timeTo()": "now()",
        "$__timeFilter(time)": "time BETWEEN now() - interval '1 day' AND now()",
        "$__timeGroupAlias(time, $__interval)": 'floor(extract(epoch from time)/600)*600 AS "time"',
    }
    macro = re.compile("|".join(map(re.escape, as_grafana_expands_them)))
    with psycopg.connect(world.url) as db:
        rows = {
            name: db.execute(macro.sub(lambda found: as_grafana_expands_them[found[0]], query)).fetchall()
            for name, query in queries.items()
        }
    assert rows[1] == [("critical", 1), ("degraded", 1)]
    assert rows[2] == [("a", 50)]
    assert [row[:5] for row in rows[3]] == [("a.t", "a", 50, 50, "critical"), ("b.t", "b", None, 60, "degraded")]
    assert sorted(row[1:] for row in rows[4]) == [("critical", 1), ("degraded", 1)]
    assert [row[1:] for row in rows[5]] == [(100, 100), (50, 50)]
    assert (rows["domain"], rows["dataset"]) == ([("a",), ("b",)], [("a.t",), ("b.t",)])


def test_a_backup_restores_whole(company, postgres, tmp_path, monkeypatch):
    world, restored = company.world, postgres.new_database()
    world.edges("a.t > b.t")
    world.result("a.t", "F")
    world.call(op.OVERRIDE, id="a.t", reason="known")
    before = [qss_json(command) for command in ("list", "audit", "incidents")]
    subprocess.run([postgres.program("pg_dump"), "--format=custom", "--file", tmp_path / "dump", world.url], check=True)
    subprocess.run([postgres.program("pg_restore"), "--no-owner", "--dbname", restored, tmp_path / "dump"], check=True)
    monkeypatch.setenv("QSS_DATABASE_URL", restored)
    assert [qss_json(command) for command in ("list", "audit", "incidents")] == before
    assert qss_json("score")["changed"] == 2


def test_a_validation_on_demand_runs_in_a_worker(company, tmp_path):
    registered = {"QSS_CHECKPOINTS": str(register(tmp_path))}
    api = company.serve(**registered)
    queued = requests.post(f"{api.url}/validate/risk.exposure")
    assert (queued.status_code, queued.json()["state"]) == (202, "queued")
    company.start("worker", **registered)
    job = eventually(
        lambda: (job := company.world.call(op.VALIDATION, id=queued.json()["id"])).state in ("done", "failed") and job,
        120,
    )
    assert (job.error, job.failing_checks, stored(company.world)) == (None, ["total in range"], {"risk.exposure": 0})


@pytest.mark.parametrize("url", ["unix://{folder}/redis.sock", "redis://127.0.0.1:{port}?db=3"])
def test_a_redis_url_that_celery_cannot_use_is_refused_at_the_start(world, redis, tmp_path, monkeypatch, url):
    monkeypatch.setenv("QSS_REDIS_URL", url.format(folder=tmp_path, port=redis.port))
    assert "Celery cannot use QSS_REDIS_URL" in qss("worker", status=1).stderr


def test_the_broker_is_our_redis_and_its_certificate_is_checked(redis, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")
    connection = RunQueue(Settings(redis_url=redis.url.replace("redis:", "rediss:")))._app.connection_for_write()
    assert (connection.port, connection.ssl) == (redis.port, {"ssl_cert_reqs": ssl.CERT_REQUIRED})
