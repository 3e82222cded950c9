"""Redis over TLS, with a CA of the company's own and a password."""

import pytest
from pydantic import SecretStr

from tests.integration.company import stop
from tests.integration.test_workers import post, stored
from tests.servers import PASSWORD, TlsRedis, eventually
from tests.world import qss

pytestmark = pytest.mark.services


@pytest.fixture
def redis(certificates):
    with TlsRedis(certificates) as server:
        yield server


def test_a_server_asks_a_worker_for_a_run(company, redis):
    settings = {"QSS_LEASE": "1h", "QSS_REDIS_URL": f"{redis.url}&ssl_cert_reqs=CERT_REQUIRED"}  # as Celery spells it
    worker, api = company.start("worker", **settings), company.serve(**settings)
    for dataset in ("a.t", "b.t"):  # the worker makes one run as it starts; after that it takes a message
        post(api, dataset, "F")
        eventually(lambda name=dataset: name in stored(company.world) and not redis.client.exists("qss:run-asked"))
    company.world.service.redis_url = SecretStr(settings["QSS_REDIS_URL"])
    assert company.world.findings("redis_unreachable") == []
    assert [stop(worker), stop(api)] == [0, 0]
    assert "WARNING" not in worker.log.read_text() + api.log.read_text()


def test_with_the_wrong_ca_each_process_says_so_and_scores_still_follow(company, redis, certificates, wrong_ca):
    settings = {"QSS_LEASE": "2s", "QSS_REDIS_URL": redis.url.replace(certificates.ca, wrong_ca)}
    worker, api = company.start("worker", **settings), company.serve(**settings)
    post(api, "a.t", "F")
    eventually(lambda: stored(company.world) == {"a.t": 0})
    for process in (worker, api):
        eventually(lambda log=process.log: "certificate verify failed" in log.read_text())
        assert PASSWORD not in process.log.read_text()
    assert redis.client.keys() == []


def test_doctor_names_what_is_wrong(world, redis, certificates, wrong_ca):
    for url, words in {
        redis.url.replace(certificates.ca, wrong_ca): "ssl_ca_certs=FILE",
        redis.url.partition("?")[0]: "ssl_ca_certs=FILE",
        redis.url.replace("127.0.0.1", "localhost"): "Hostname mismatch",
        redis.url.replace(PASSWORD, f"not-{PASSWORD}"): "invalid username-password",
        redis.url.replace(certificates.ca, "missing.pem"): "missing.pem, is not a file",
        redis.url.replace("rediss:", "redis:"): "need rediss://",
    }.items():
        world.service.redis_url = SecretStr(url)
        (finding,) = world.findings("redis_unreachable")
        assert words in finding.message
        assert PASSWORD not in finding.message


def test_a_mistyped_parameter_is_refused_at_the_start(redis, monkeypatch):
    monkeypatch.setenv("QSS_REDIS_URL", redis.url.replace("ssl_ca_certs", "ssl_ca_cert"))
    for command in (["worker"], ["serve", "--port", 0]):
        assert "'ssl_ca_cert'" in qss(*command, status=1, timeout=60).stderr
