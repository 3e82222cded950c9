"""Signing in, and badges. tests/integration/browser/test_sign_on.py has the provider's part."""

import html
import json
import random
import re
import socket
from urllib.parse import urlsplit

import pytest
import requests
import responses
from authlib.integrations.flask_client import FlaskOAuth2App

from qss.documents import operations as op
from qss.model.errors import Forbidden, InvalidInput
from qss.model.sign_on import group_name
from qss.service.operators.address import listens_at
from qss.service.operators.people import admit
from qss.service.operators.tokens import is_open
from qss.settings import Settings, read_settings
from qss.web.app import create_app
from qss.wiring import build_sign_on
from tests.world import closed_port, new_process

OURS = {"Sec-Fetch-Site": "same-origin"}
GROUPS = {
    "staff": {"role": "reader"},
    "fx-stewards": {"role": "steward", "domains": ["fx"]},
    "risk-stewards": {"role": "steward", "domains": "risk"},
    "aml-producers": {"role": "producer", "domains": ["aml"]},
    "schedulers": {"role": "producer", "domains": ["*"]},
    "platform": {"role": "admin"},
}
SETTINGS = {
    "oidc_issuer": closed_port(),
    "oidc_client_id": "qss",
    "oidc_groups": json.dumps(GROUPS),
    "session_secret": "s" * 32,
    "public_url": "http://localhost",
}


def sign_on(**changes):
    return build_sign_on(Settings(**SETTINGS | changes))


def client(world):
    return create_app(world.service).test_client()


def signed_on(world, *groups):
    world.service.sign_on = sign_on()
    page = client(world)
    with page.session_transaction("/ui/") as session:
        session["person"] = {"name": "one@example.com", "groups": groups, "since": world.now.timestamp()}
    return page


def badge_of(page, **options):
    text = html.unescape(page.get("/ui/dataset?id=screening", **options).text)
    return re.search(r"!\[Trust score\]\((.*?)\)", text)[1], text


@pytest.mark.parametrize(
    ("groups", "role", "domains"),
    [
        (["staff", "canteen"], "reader", ()),
        (["staff", "aml-producers", "schedulers", "fx-stewards"], "steward", ("fx",)),
        (["risk-stewards", "fx-stewards"], "steward", ("fx", "risk")),
        (["fx-stewards", "platform"], "admin", ()),
    ],
)
def test_a_person_has_their_highest_role_only_where_a_group_gives_that_role(groups, role, domains):
    caller = sign_on().caller("one", groups)
    assert (caller.name, caller.role, caller.domains, caller.over_api) == ("one (SSO)", role, domains, True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"session_secret": None, "public_url": None}, "also needs QSS_SESSION_SECRET, QSS_PUBLIC_URL"),
        ({"oidc_issuer": None}, "also needs QSS_OIDC_ISSUER"),
        ({"oidc_issuer": "http://localhost.example.com"}, "QSS_OIDC_ISSUER: must start with https://"),
        ({"public_url": "qss.example.com"}, "QSS_PUBLIC_URL: .* must start with"),
        ({"oidc_groups": "staff=reader"}, "QSS_OIDC_GROUPS: .*not valid JSON.* such as {"),
        ({"oidc_groups": '{"a": {"role": "reader"}, "a": {"role": "admin"}}'}, "the key 'a' is given twice"),
        ({"oidc_groups": '{"a": {"role": "reader", "role": "admin"}}'}, "the key 'role' is given twice"),
        ({"oidc_groups": '{"a": {"role": "steward", "domains": "risk, fx"}}'}, "'risk, fx' would be one domain"),
        ({"oidc_groups": r'{"CORP\risk": {"role": "reader"}}'}, "write a backslash twice"),
        ({"oidc_groups": "{}"}, "names no group"),
        ({"oidc_groups": '{"a": {"role": "steward"}}'}, "QSS_OIDC_GROUPS: a: a producer or steward needs a domain"),
        ({"oidc_groups": '{"a": {"role": "admin", "domain": "x"}}'}, "a.domain: unknown key; did you mean 'domains'"),
    ],
)
def test_settings_that_cannot_work_are_refused_by_name(changes, message):
    with pytest.raises(InvalidInput, match=message):
        sign_on(**changes)


def test_single_sign_on_closes_a_server_with_no_tokens_and_its_cookie_opens_no_api(world):
    page = signed_on(world, "platform")
    assert not is_open(world.service)
    assert page.get("/ui/").status_code == 200
    page.set_cookie("qss_session", page.get_cookie("qss_session", path="/ui/").value)
    assert {page.get(path).status_code for path in ("/datasets", "/metrics")} == {401}
    assert page.post("/tokens/create", json={"name": "mine", "role": "admin"}).status_code == 401
    assert page.post("/ui/sign-in", data={"token": "anything"}, headers=OURS).status_code == 401


def test_a_session_ends_with_its_time_its_groups_role_or_the_secret(world):
    page = signed_on(world, "staff")
    world.wait("479m")
    assert page.get("/ui/").status_code == 200
    world.service.sign_on = sign_on(oidc_groups='{"platform": {"role": "admin"}}')
    assert page.get("/ui/").status_code == 401
    world.service.sign_on = sign_on(session_secret="t" * 32)
    other = client(world)
    other.set_cookie("qss_session", page.get_cookie("qss_session", path="/ui/").value)
    assert other.get("/ui/").status_code == 401
    world.wait("1m")
    assert page.get("/ui/").status_code == 401


@pytest.mark.parametrize("name", ["QSS_SESSION_SECRET", "QSS_ADMIN_TOKEN"])
def test_a_short_secret_is_refused_and_not_repeated(monkeypatch, name):
    monkeypatch.setenv(name, "s" * 31)
    with pytest.raises(InvalidInput, match=f"^{name}: must have at least 32 characters; `openssl[^`]*` makes one$"):
        read_settings()


def test_a_person_and_a_token_never_share_a_name(world, monkeypatch):
    with pytest.raises(InvalidInput, match="is a person's"):
        world.call(op.CREATE_TOKEN, name="one (sso)", role="reader")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("qss.service.operators.tokens.PERSON", "nothing")
        world.call(op.CREATE_TOKEN, name="one (SSO)", role="reader")
    world.service.sign_on = sign_on()
    with pytest.raises(Forbidden, match="could not be told from it"):
        admit(world.service, "1", "one", ["staff"])


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        ({"status": 404}, "answers with the status 404"),
        ({"body": "<html>"}, "does not answer as OpenID Connect does"),
        ({"json": ["ok"]}, "does not answer as OpenID Connect does"),
        ({"json": {"issuer": SETTINGS["oidc_issuer"]}}, "does not answer as OpenID Connect does"),
        ({"body": requests.exceptions.SSLError()}, "has no certificate that this server trusts"),
        ({"json": {"issuer": "https://other.example.com"}}, "does not match"),
    ],
)
@responses.activate
def test_an_issuer_that_is_no_provider_of_ours_is_explained(world, answer, told):
    responses.get(f"{SETTINGS['oidc_issuer']}/.well-known/openid-configuration", **answer)
    assert told in signed_on(world).get("/ui/sso/start").text


@pytest.mark.parametrize(("subject", "is_admitted"), [("1", True), ("2", False)])
def test_groups_count_only_if_userinfo_is_of_the_same_person(world, monkeypatch, subject, is_admitted):
    def authorize(client):
        client.server_metadata["userinfo_endpoint"] = "unused"
        return {"userinfo": {"sub": "1", "email": "someone@example.com"}}

    monkeypatch.setattr(FlaskOAuth2App, "authorize_access_token", authorize)
    monkeypatch.setattr(FlaskOAuth2App, "userinfo", lambda *_, **__: {"sub": subject, "groups": ["platform"]})
    page = signed_on(world)
    page.get("/ui/sso/callback")
    assert (page.get("/ui/").status_code == 200) is is_admitted


def test_the_form_has_an_address_of_its_own(world):
    page = client(world)
    assert "go straight in" in page.get("/ui/sign-in").text
    world.call(op.CREATE_TOKEN, name="one", role="reader")
    reply = page.get("/ui/sign-in")
    assert (reply.status_code, 'name="token"' in reply.text, "go straight in" in reply.text) == (200, True, False)
    assert "has no single sign-on" in page.get("/ui/sso/start").text


def test_a_form_sent_too_late_is_shown_once_on_its_own_page_and_is_not_carried_out(example):
    example.score()
    page, token = client(example), example.call(op.CREATE_TOKEN, name="one", role="admin").token
    refusal = page.post("/ui/incidents/1", data={"action": "ack", "reason": "<ü> & more"}, headers=OURS)
    assert (refusal.status_code, 'name="destination" value="/ui/incidents/1?"' in refusal.text) == (401, True)
    assert page.get("/ui/incidents/1").status_code == 401
    page.post("/ui/sign-in", data={"token": token}, headers=OURS)
    shown = ['value="&lt;ü&gt; &amp; more"' in page.get(f"/ui/{view}").text for view in ("", *["incidents/1"] * 2)]
    assert shown == [False, True, False]
    assert example.call(op.DECISIONS).total == 0


def test_a_form_that_waited_for_a_sign_in_is_refused_if_the_incident_has_worsened_meanwhile(world):
    def acknowledgement():
        form = re.search(r'aria-label="Acknowledge">(.*?)</form>', page.get("/ui/incidents/1").text, re.DOTALL)[1]
        return dict(re.findall(r'name="(\w+)" value="(.*?)"', form)) | {"reason": "on it"}

    world.result("a.t", "Fp")
    world.score()
    page, token = signed_on(world, "platform"), world.call(op.CREATE_TOKEN, name="one", role="admin").token
    form = acknowledgement()
    world.wait("8h")
    assert page.post("/ui/incidents/1", data=form, headers=OURS).status_code == 401
    world.result("a.t", "FF")
    world.score()
    page.post("/ui/sign-in", data={"token": token}, headers=OURS)
    assert page.post("/ui/incidents/1", data=acknowledgement(), headers=OURS).status_code == 400
    assert page.post("/ui/incidents/1", data=acknowledgement(), headers=OURS).status_code == 303


def test_a_form_that_no_cookie_can_hold_is_not_said_to_be_kept_and_a_broken_cookie_is_ignored(world):
    page = signed_on(world)
    reply = page.post("/ui/incidents/1", data={"checks": random.Random(0).randbytes(4_000).hex()}, headers=OURS)
    assert ("too long to keep" in reply.text, "Set-Cookie" in reply.headers) == (True, False)
    page.set_cookie("qss_draft", "broken")
    assert page.get("/ui/sign-in").status_code == 200


def test_a_badge_names_the_servers_port_and_says_why_it_stops_at_the_first_token(example):
    page = client(example)
    image, text = badge_of(page, base_url="http://localhost:9123")
    assert image == "http://localhost:9123/ui/badge.svg?id=aml.screening"
    assert ("works only on this machine" in text, "Once the first is created" in text) == (True, True)
    assert "no such dataset" in page.get("/ui/badge.svg?id=nothing").text
    example.call(op.CREATE_TOKEN, name="one", role="reader")
    reply = page.get(image, headers={"Accept": "image/*"})
    assert (reply.status_code, reply.mimetype, "copy the badge again" in reply.text) == (200, "image/svg+xml", True)


def test_a_persons_badge_shows_one_dataset_to_anyone_while_they_keep_signing_in(example):
    page = signed_on(example, "staff")
    admit(example.service, "1", "one@example.com", ["staff"])
    image, text = badge_of(page)
    assert ("Once the first is created" in text, "not signed in for 90 days" in text) == (False, True)
    anyone = client(example)
    assert "58.67" in anyone.get(image).text
    assert anyone.get(image.replace("aml.screening", "risk.exposure")).status_code == 401
    example.wait("89d")
    admit(example.service, "1", "one@example.com", ["staff"])
    example.wait("89d")
    assert anyone.get(image).status_code == 200
    admit(example.service, "2", "other@example.com", ["staff"])
    example.wait("1d")
    assert "copy the badge again" in anyone.get(image).text


def test_alerts_link_to_the_server_that_writes_them_or_else_to_the_first_that_still_listens(world, hooks):
    def start(listener):
        server, port = new_process(world), listener.getsockname()[1]
        listens_at(server.service, f"http://127.0.0.1:{port}")
        return server, port

    def linked_port(dataset, score):
        world.result(dataset, "F")
        score()
        [alert] = hooks.take()
        return urlsplit(alert["link"]).port

    world.policy(f"defaults: {{notify: {hooks.route()}}}")
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        (_, first_port), (second, second_port) = start(one), start(other)
        page = client(second)
        assert linked_port("a.t", lambda: page.post("/scores/calculate", base_url="http://localhost:6")) == second_port
        assert linked_port("b.t", world.score) == first_port
        one.close()
        start(other)
        assert linked_port("c.t", world.score) == second_port


def test_a_groups_name_may_have_any_kind_of_space_inside():
    assert group_name("営業\u3000一課") == "営業\u3000一課"
