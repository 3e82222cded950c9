"""The page and the API at https://HOST/qss, behind the manual's nginx."""

import re

import pytest
import requests
from openlineage.client import OpenLineageClient
from playwright.sync_api import expect

from ge_actions import ServiceClient
from qss.documents import operations as op
from tests.api.test_openlineage_api import run_event
from tests.events import edges
from tests.ge_actions.test_action import BAD, checkpoint, run
from tests.integration.company import Company
from tests.servers import Nginx, Prometheus, eventually, free_port
from tests.test_docs import blocks, page
from tests.world import checks, qss, qss_json

pytestmark = pytest.mark.services

MANUAL = "docs/reference/operations.md"


@pytest.fixture
def site(world, certificates, tmp_path, monkeypatch):
    """The public address of a real `qss serve` on the world's store."""
    world.now, port = None, free_port()
    directives = blocks(MANUAL, "nginx")[0].replace("listen 443 ssl;", "").replace(":8000", f":{port}")
    directives = directives.replace("/etc/ssl/qss.pem", certificates.certificate)
    with Nginx(directives.replace("/etc/ssl/qss.key", certificates.key), tls=True) as proxy:
        url, company = f"https://127.0.0.1:{proxy.port}/qss", Company(tmp_path, world.url)
        company.serve(port, QSS_PUBLIC_URL=url)
        monkeypatch.setenv("QSS_URL", url)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", certificates.ca)
        yield url
        company.close()


@pytest.fixture
def token(world, monkeypatch):
    token = world.call(op.CREATE_TOKEN, name="platform", role="admin").token
    monkeypatch.setenv("QSS_TOKEN", token)
    return token


@pytest.fixture
def tab(browser, site):
    """A request that leaves the prefix or finds nothing fails the test, and so does a script's error."""
    problems = []
    with browser.new_page(ignore_https_errors=True) as tab:
        tab.on("pageerror", problems.append)
        tab.on("request", lambda sent: sent.url.startswith((site, "data:")) or problems.append(sent.url))
        tab.on("response", lambda got: got.status < 400 or got.status == 401 or problems.append(got.url))
        yield tab
    assert problems == []


def test_from_an_alerts_link_through_every_view_to_an_override(tab, world, site, token, hooks):
    world.policy(f"defaults: {{notify: {hooks.route()}}}")
    world.edges("fx.rates > fx.exposure > fx.report", "fx.orders > fx.exposure", "fx.orders > fx.returns")
    ServiceClient().send_result({"dataset": "fx.rates", "checks": checks("F")})
    link = eventually(hooks.take)[0]["link"]
    assert link == f"{site}/ui/incidents/1"

    tab.goto(link)
    tab.get_by_label("Token").press_sequentially(f"{token}\n")
    expect(tab.get_by_role("heading", level=1)).to_contain_text("fx.rates")
    assert [(one["path"], one["secure"], one["httpOnly"]) for one in tab.context.cookies()] == [
        ("/qss/ui/", True, True)
    ]
    tab.locator("summary", has_text="Override").click()
    tab.get_by_role("form", name="Override").get_by_label("Reason").press_sequentially("checked\n")
    expect(tab.get_by_role("status")).to_contain_text("override is on the record")
    assert not world.holds("fx.report")

    for start in ("", "/", "/ui"):
        tab.goto(site + start)
        assert tab.url == f"{site}/ui/"
    for view in tab.locator("header nav a").all_text_contents():
        tab.locator("header nav").get_by_role("link", name=view).click()
        expect(tab.locator("[aria-current=page]")).to_have_text(view)
    tab.get_by_label("Find a dataset").press_sequentially("fx.r\n")
    with tab.expect_download() as download:
        tab.get_by_role("link", name="Download").click()
    assert "fx.report" in download.value.path().read_text()

    tab.get_by_role("link", name="fx.report").click()
    tab.wait_for_load_state()
    drawn = "document.querySelector('.canvas').cy"
    tab.locator(".canvas").click(position=tab.evaluate(f"{drawn}.nodes('[label *= \"+1\"]').renderedPosition()"))
    tab.wait_for_url("**expand=fx.orders")
    assert tab.evaluate(f"{drawn}.nodes().length") == 5
    image, target = re.findall(r"\]\((.*?)\)", tab.get_by_label("For a README").input_value())
    assert target == f"{site}/ui/dataset?id=fx.report"
    assert requests.get(image).headers["Content-Type"].startswith("image/svg+xml")

    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_label("Token")).to_be_visible()
    assert tab.context.cookies() == []

    tab.get_by_role("link", name="REST API").click()
    tab.locator(".opblock-tag").click()
    tab.locator(".opblock-summary-path[data-path='/domains']").click()
    tab.get_by_role("button", name="Try it out").click()
    with tab.expect_response(f"{site}/domains*") as tried:
        tab.get_by_role("button", name="Execute").click()
    assert tried.value.json()["code"] == "unauthenticated"


def test_the_command_the_action_and_openlineage_go_through(world, site, token, monkeypatch, tmp_path):
    name = "s3://lake//raw/../a b%2Fé?#"
    (tmp_path / "lineage.csv").write_text(f"upstream,downstream\ncrm.customers,{name}\n" + "\n" * 2_000_000)
    qss("ingest", tmp_path / "lineage.csv")  # past nginx's default limit
    run(checkpoint(), BAD)
    assert qss_json("show", name)["blocked_by"] == ["crm.customers"]
    qss("gate", name, status=3)

    monkeypatch.setenv("OPENLINEAGE_URL", f"{site}/")
    monkeypatch.setenv("OPENLINEAGE_API_KEY", token)
    OpenLineageClient().emit(run_event())
    assert "risk.a > risk.b" in edges(world)


def test_a_certificate_that_is_not_trusted_holds_and_a_server_with_no_token_is_not_exposed(site, wrong_ca, monkeypatch):
    for host in ("localhost", "qss.example.com"):
        assert requests.get(f"{site}/datasets", headers={"Host": host}).status_code == 403
    for bundle, words in ((wrong_ca, "set REQUESTS_CA_BUNDLE"), ("missing.pem", "missing.pem")):
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", bundle)
        answer = ServiceClient().gate("a.t")
        assert answer["decision"] == "hold"
        assert words in answer["reasons"][0]["message"]


def test_prometheus_scrapes_every_gauge_of_the_manual(world, site, token, certificates, tmp_path):
    world.policy("""domains: {'a"\\é': {datasets: [a.t], notify: {webhook: '${UNSET}'}}}""")
    world.result("a.t", "pf")
    world.score()
    (tmp_path / "token").write_text(token)
    job = blocks(MANUAL, "yaml")[0].replace("qss.example.com", site.split("/")[2])
    job = job.replace("/etc/prometheus/qss-token", str(tmp_path / "token")).replace("/etc/ssl/ca.pem", certificates.ca)
    with Prometheus(job) as prometheus:
        scraped = eventually(lambda: prometheus.query("{__name__=~'qss_.+'}"))
    values = {labels["__name__"]: value for labels, value in scraped}
    assert values.keys() == set(re.findall(r"`(qss_\w+)`", page(MANUAL))) - {"qss_atlas_sync_age_seconds"}
    assert (values["qss_incidents"], values["qss_domain_trust"]) == (1, 50)
    assert {labels["domain"] for labels, _ in scraped if "domain" in labels} == {'a"\\é'}
