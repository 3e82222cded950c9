"""Signing in, in a browser: by token, and with a real OpenID provider behind nginx, under a path, on two replicas."""

import re
import threading
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import requests
from playwright.sync_api import expect
from werkzeug.serving import make_server

from qss.documents import operations as op
from qss.model.outbox import Alerting
from qss.web.app import create_app
from tests.browser import serious_findings
from tests.integration.company import Company
from tests.servers import PASSWORD, Nginx, OpenIdProvider, eventually, free_port
from tests.web.test_sign_in import sign_on

pytestmark = pytest.mark.services

REASON = "Checked with the vendor: <fine> & final, für heute"


@pytest.fixture(scope="module")
def ports():
    """Of the two replicas."""
    return free_port(), free_port()


@pytest.fixture(scope="module")
def public_url(ports, certificates):
    """One replica begins each sign-in, and the other ends it."""
    directives = f"""ssl_certificate {certificates.certificate}; ssl_certificate_key {certificates.key};
        location /qss/ {{ proxy_pass http://127.0.0.1:{ports[0]}; }}
        location /qss/ui/sso/callback {{ proxy_pass http://127.0.0.1:{ports[1]}; }}"""
    with Nginx(directives, tls=True) as proxy:
        yield f"https://127.0.0.1:{proxy.port}/qss"


@pytest.fixture(scope="module")
def provider(public_url):
    provider = OpenIdProvider()
    provider.callbacks = [f"{public_url}/ui/sso/callback"]
    with provider:
        yield provider


@pytest.fixture
def site(request, world, public_url, provider, ports):
    """The page's address, with an incident in `fx` that holds `aml`. The test moves the clock."""
    world.now = datetime.now(UTC)
    world.edges("fx.rates > aml.screening")
    world.result("fx.rates", "F")
    world.result("aml.cases", "F")
    world.score()
    settings = {"oidc_issuer": provider.url, "oidc_client_secret": PASSWORD, "oidc_scopes": "email groups"}
    service = replace(
        world.service, alerting=Alerting(public_url), sign_on=sign_on(**settings | getattr(request, "param", {}))
    )
    with ExitStack() as stack:
        for port in ports:
            server = make_server("127.0.0.1", port, create_app(service), threaded=True)
            thread = threading.Thread(target=server.serve_forever, args=[0.01], daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(server.shutdown)
        yield f"{public_url}/ui/"


@pytest.fixture
def tab(browser, site):
    """A breach of the content security policy fails the test."""
    problems = []
    with browser.new_page(ignore_https_errors=True, viewport={"width": 390, "height": 800}) as tab:
        tab.on("console", lambda said: "Content Security Policy" in said.text and problems.append(said.text))
        yield tab
    assert problems == []


def incident_of(world, dataset):
    return f"incidents/{world.call(op.INCIDENT, id=dataset).id}"


def start(tab):
    tab.get_by_role("link", name="Sign in with").click()


def sign_in(tab, account):
    start(tab)
    tab.get_by_label("Account").fill(account)
    tab.keyboard.press("Enter")


def override_form(tab):
    return tab.get_by_role("form", name="Override")


def fill_override(tab):
    tab.locator("summary", has_text="Override").click()
    override_form(tab).get_by_role("combobox").select_option("4h")
    override_form(tab).get_by_label("Reason").fill(REASON)


def send_override(tab):
    with tab.expect_navigation():
        override_form(tab).get_by_role("button").click()


def finds_the_form_unsent_and_sends_it(tab, world):
    expect(tab.get_by_role("status").first).to_contain_text("not been sent")
    expect(override_form(tab).get_by_label("Reason")).to_have_value(REASON)
    expect(override_form(tab).get_by_role("combobox")).to_have_value("4h")
    expect(override_form(tab).get_by_role("checkbox").first).to_be_checked()
    assert world.call(op.DECISIONS).total == 0
    send_override(tab)
    [decision] = world.call(op.DECISIONS).items
    assert decision.reason == REASON
    return decision


def test_a_steward_signs_in_from_a_link_outlasts_the_session_and_is_named_on_the_record(tab, site, world):
    tab.goto(link := site + incident_of(world, "fx.rates"))
    assert serious_findings(tab) == {}
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390
    sign_in(tab, "steward")
    expect(tab.get_by_role("heading", level=1)).to_contain_text("fx.rates")
    assert tab.url.rstrip("?") == link
    [cookie] = tab.context.cookies(site)
    assert [cookie[key] for key in ("path", "secure", "httpOnly", "sameSite")] == ["/qss/ui/", True, True, "Lax"]

    fill_override(tab)
    world.wait("8h")
    send_override(tab)
    expect(tab.get_by_role("alert")).to_contain_text("Your session has ended")
    start(tab)  # the provider still knows them
    assert finds_the_form_unsent_and_sends_it(tab, world).actor == "steward@example.com (SSO)"
    log = [(entry.actor, entry.action) for entry in world.call(op.AUDIT).items[:2]]
    assert [actor for actor, _ in log] == ["steward@example.com (SSO)"] * 2
    assert log[1][1] == "person.sign_in"

    theirs = site + incident_of(world, "aml.cases")  # where they are only a producer
    seen = world.call(op.INCIDENT, id="aml.cases").evidence
    form = {"action": "reject", "reason": "why", "seen": seen}
    refusal = tab.request.post(theirs, form=form, headers={"Sec-Fetch-Site": "same-origin"})
    assert (refusal.status, "acts for fx" in refusal.text()) == (403, True)


def test_signing_out_ends_our_session_and_offers_to_end_the_providers(tab, site, world):
    tab.goto(site)
    sign_in(tab, "groups-in-token")
    expect(tab.locator(".who")).to_contain_text("in-token@example.com (SSO)")
    tab.get_by_role("button", name="Sign out").click()
    tab.get_by_role("link", name="sign out of your company's account").click()
    tab.get_by_role("button", name="Leave").click()
    expect(tab.get_by_role("heading")).to_have_text("You have left")
    assert tab.goto(site).status == 401
    start(tab)
    expect(tab.get_by_label("Account")).to_be_visible()


def test_whoever_has_no_role_or_no_sound_id_token_is_told_why_and_stays_out(tab, site, world):
    for account, cause in {
        "outsider": "none of your groups has a role",
        "ungrouped": "lists no group for you",
        "unverified": "has not verified",
        "wrong-audience": "aud",
        "wrong-issuer": "iss",
        "wrong-nonce": "nonce",
        "wrong-key": "bad_signature",
        "expired": "expired",
        "unknown": "access_denied",
    }.items():
        tab.context.clear_cookies()
        tab.goto(f"{site}sign-in")
        sign_in(tab, account)
        expect(tab.get_by_role("alert")).to_contain_text(re.compile(rf"\b{cause}"))
        assert tab.request.get(site).status == 401
    assert world.call(op.AUDIT).total == 0


def test_the_providers_answer_counts_only_in_the_browser_that_asked(tab, site):
    tab.goto(site)
    start(tab)
    tab.context.clear_cookies(name="qss_session")
    tab.get_by_label("Account").press_sequentially("steward\n")
    expect(tab.get_by_role("alert")).to_contain_text("began in another browser")


@pytest.mark.parametrize("site", [{"oidc_client_secret": "another"}], indirect=True)
def test_a_wrong_client_secret_is_named(tab, site):
    tab.goto(site)
    sign_in(tab, "steward")
    expect(tab.get_by_role("alert")).to_contain_text("invalid_client")


def test_while_the_provider_is_down_sessions_and_tokens_work_and_later_its_new_key_is_found(tab, site, world, provider):
    tab.goto(site)
    sign_in(tab, "steward")
    expect(tab.locator(".who")).to_be_visible()
    provider.stop()
    try:
        assert tab.goto(site).status == 200
        tab.get_by_role("button", name="Sign out").click()
        start(tab)
        expect(tab.get_by_role("alert")).to_contain_text(f"provider at {provider.url} does not answer")
        tab.get_by_label("Token").fill(world.call(op.CREATE_TOKEN, name="on call", role="admin").token)
        tab.keyboard.press("Enter")
        expect(tab.locator(".who")).to_contain_text("on call")
    finally:
        provider.start()
    tab.goto(f"{site}sign-in")
    sign_in(tab, "steward")
    expect(tab.locator(".who")).to_contain_text("steward@example.com")


def test_a_decision_sent_after_its_token_has_ended_is_found_as_it_was(page, broken, world):
    first, second = (world.call(op.CREATE_TOKEN, name=name, role="admin").token for name in ("first", "second"))
    assert page.goto(f"{broken}sign-in").status == 200
    page.get_by_label("Token").fill(first)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.goto(broken + incident_of(world, "fx.rates"))
    fill_override(page)
    world.call(op.REVOKE_TOKEN, id="first")
    send_override(page)
    for token in ("mistyped", second):
        assert serious_findings(page) == {}
        page.get_by_label("Token").fill(token)
        with page.expect_navigation():
            page.keyboard.press("Enter")
    assert finds_the_form_unsent_and_sends_it(page, world).actor == "second"


def test_a_real_server_on_another_port_is_named_by_its_badges_and_by_alerts(browser, world, hooks, tmp_path):
    world.now, company = None, Company(tmp_path, world.url)
    world.policy(f"defaults: {{notify: {hooks.route()}}}")
    try:
        url = company.serve().url
        world.result("fx.rates", "F")
        world.score()
        assert eventually(hooks.take)[0]["link"] == f"{url}/ui/incidents/1"
        with browser.new_page() as page:
            page.goto(f"{url}/ui/dataset?id=fx.rates")
            image = re.search(r"\((.*?)\)", page.get_by_label("For a README").input_value())[1]
            assert "critical" in requests.get(image).text
            world.call(op.CREATE_TOKEN, name="first", role="admin")
            page.evaluate("url => Object.assign(new Image(), {src: url}).decode()", image)  # raises if it is broken
            assert "copy the badge again" in requests.get(image).text
    finally:
        company.close()
