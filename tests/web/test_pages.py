"""The page over HTTP. tests/integration/browser uses it in a browser."""

import html
import re
from xml.etree import ElementTree

import pytest

from qss.documents import operations as op
from qss.web.app import create_app
from qss.web.helpers import breakable
from tests.world import hours, qss

OURS = {"Sec-Fetch-Site": "same-origin"}
VIEWS = ["", "incidents", "holds", "datasets", "domains", "what-if"]
OF_THE_EXAMPLE = ["incidents/1", "dataset?id=screening", "what-if?id=orders", "datasets.csv", "badge.svg?id=orders"]


@pytest.fixture
def page(world):
    return create_app(world.service).test_client()


def sign_in(page, world, role, *domains, **form):
    token = world.call(op.CREATE_TOKEN, name=f"the {role}", role=role, domains=list(domains)).token
    return page.post("/ui/sign-in", data={"token": token, **form}, headers=OURS)


def seen(page):
    return re.findall(r'name="form" value="(?!release).*\s.*"seen" value="(.*?)"', page.get("/ui/incidents/1").text)


def decide(page, action, headers=OURS, **form):
    form = {"action": action, "reason": "why", "seen": seen(page)[:1]} | form
    return page.post("/ui/incidents/1", data=form, headers=headers)


@pytest.mark.parametrize("view", VIEWS)
def test_an_empty_view_says_what_to_do(page, view):
    reply = page.get(f"/ui/{view}")
    assert re.search(r'class="empty">.*?(<code>qss |<a href)', reply.text, re.DOTALL)
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]


def test_with_tokens_every_view_asks_for_one_and_the_cookie_opens_no_api(page, example):
    example.score()
    sign_in(page, example, "reader")
    assert {page.get(f"/ui/{view}").status_code for view in VIEWS + OF_THE_EXAMPLE} == {200}
    cookie = page.get_cookie("qss_token", path="/ui/")
    assert (cookie.http_only, cookie.same_site) == (True, "Lax")
    page.set_cookie("qss_token", cookie.value)
    assert page.get("/datasets").status_code == 401
    example.call(op.REVOKE_TOKEN, id="the reader")
    assert {page.get(f"/ui/{view}").status_code for view in VIEWS + OF_THE_EXAMPLE} == {401}


@pytest.mark.parametrize(
    ("destination", "reached"),
    [("/ui/incidents/1?", "/ui/incidents/1"), ("//example.com/ui/", "/ui/"), ("/ui/\r\nX: y", "/ui/"), ("", "/ui/")],
)
def test_signing_in_leads_on_to_our_pages_only(page, world, destination, reached):
    assert sign_in(page, world, "reader", destination=destination).location.rstrip("?") == reached


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:9"}, 403),
        ({"Origin": "http://localhost", "Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://localhost"}, 303),
    ],
)
def test_a_form_counts_only_from_our_own_page(page, example, headers, status):
    example.score()
    sign_in(page, example, "admin")
    assert decide(page, "ack", headers).status_code == status
    assert example.call(op.DECISIONS).total == (status == 303)


@pytest.mark.parametrize(("role", "offered"), [(["reader"], []), (["steward", "reporting"], ["release"])])
def test_a_visitor_is_offered_and_allowed_only_their_own_decisions(page, example, role, offered):
    example.score()
    sign_in(page, example, *role)
    assert {*re.findall(r'name="action" value="(\w+)"', page.get("/ui/incidents/1").text)} == {*offered}
    assert decide(page, "ack").status_code == 403
    assert decide(page, "release", consumer="aml", duration="1h").status_code == 403


def test_an_override_is_of_what_the_steward_saw_and_ticked(page, world):
    twins = [{"name": name, "status": "failed"} for name in ("sum", "sum #2")]
    world.result("a.t", twins)
    world.score()
    before = seen(page)[0]
    assert "give a reason" in decide(page, "override", checks="sum", reason=" ").text
    assert "tick the checks" in decide(page, "override").text
    world.result("a.t", twins[1:], suite="backfill", partition="last week", time=hours(-9))
    for action in ("override", "reject", "release"):
        refused = decide(page, action, checks="sum", seen=before, reason="my words", consumer="a", duration="1h").text
        assert [said in refused for said in ("has changed", 'value="my words"', "last week")] == [True] * 3
    assert world.call(op.DECISIONS).total == 0
    decide(page, "override", checks="sum")
    assert [check.name for check in world.show("a.t").checks if check.overridden] == ["sum"]


def test_the_front_is_not_calm_while_incidents_wait_for_a_scoring_run(page, example):
    assert "Datasets have fallen" in page.get("/ui/").text


def test_the_front_is_not_calm_about_a_blocking_echo_a_good_mean_or_stale_evidence(page, world):
    world.edges("a.t > b.u > c.unchecked")
    for name, outcomes in {"a.t": "ppppppppppf", "b.u": "F", "c.fine": "p"}.items():
        world.result(name, outcomes)
    world.score()
    world.wait("90d")
    front = page.get("/ui/").text
    assert ("an echo blocks" in front, "3 datasets</a>, so" in front) == (True, True)
    assert re.findall(r'"heat-(\d)" href=".*?=(\w)', front) == [("5", "b"), ("4", "c"), ("2", "a")]
    assert "Go to incident #2" in page.get("/ui/dataset?id=b.u").text
    world.call(op.OVERRIDE, id="b.u", reason="why", duration="7d")
    assert 'href="/ui/incidents/2">See or revoke it' in page.get("/ui/dataset?id=b.u").text


def test_views_of_what_is_dropped_retired_or_opted_out(page, example):
    example.score()
    example.retire("risk.exposure")
    example.policy("defaults: {clear_after: 0s}\ndomains: {aml: {scoring: false}}")
    example.score()
    assert "It has cleared" in page.get("/ui/incidents/1").text
    hidden = page.get("/ui/dataset?id=aml.screening").text
    assert ("opted out" in hidden, "58.67" in hidden, "80.00" in hidden) == (True, False, False)


@pytest.mark.parametrize(
    ("view", "status", "said"),
    [
        ("dataset?id=screenin", 404, "nearest: aml.screening"),
        ("dataset", 400, "id: is missing"),
        ("incidents/9", 404, "neither an incident"),
        ("datasets?sort=size", 400, "sort: must be"),
        ("what-if?id=orders&own_score=nan", 400, "own_score"),
        ("nothing", 404, "no such page"),
    ],
)
def test_a_wrong_address_names_the_cause(page, example, view, status, said):
    reply = page.get(f"/ui/{view}")
    assert (reply.status_code, reply.mimetype, said in reply.text) == (status, "text/html", True)


def test_a_badges_key_shows_that_badge_alone_until_its_token_is_revoked(page, example):
    example.result("a.<b>(\x01)", "p")
    sign_in(page, example, "reader")
    assert ElementTree.fromstring(page.get("/ui/badge.svg?id=a.<b>(%01)").text).get("aria-label").endswith("healthy")
    image = re.search(
        r"!\[Trust score\]\(http://[^/]+(.*?)\)", html.unescape(page.get("/ui/dataset?id=screening").text)
    )[1]
    page.post("/ui/sign-out", headers=OURS)
    assert "✕ 58.67 critical" in page.get(image).text
    others = image.replace("aml.screening", "risk.exposure"), image.replace("badge.svg", "dataset"), image + "é"
    assert [page.get(other).status_code for other in others] == [401] * 3
    example.call(op.REVOKE_TOKEN, id="the reader")
    assert page.get(image).status_code == 401


def test_the_overlay_is_installed_once_and_removed_without_a_trace(tmp_path):
    shipped = b"<html>\r\n<body>caf\xe9</body></html>"
    assert "not an unpacked Atlas" in qss("atlas", "overlay", tmp_path, status=1).stderr
    for folder in ("WEB-INF", "js", "n3"):
        (tmp_path / folder).mkdir()
    pages = [tmp_path / "index.html", tmp_path / "n3/index.html"]
    for file in pages:
        file.write_bytes(shipped)
    assert "must start with http" in qss("atlas", "overlay", tmp_path, "--url", "javascript:1", status=1).stderr
    for url in ("http://old", 'https://qss.example.com/">'):
        qss("atlas", "overlay", tmp_path, "--url", url)
    assert re.findall(rb'src="(.*?)" data-qss-url="(.*?)"', pages[1].read_bytes()) == [
        (b"../js/qss-overlay.js", b"https://qss.example.com/&quot;&gt;")
    ]
    qss("atlas", "overlay", tmp_path, "--remove")
    assert ([file.read_bytes() for file in pages], [*(tmp_path / "js").iterdir()]) == ([shipped] * 2, [])


def test_a_name_wraps_at_its_dots_and_only_a_long_part_between_its_words():
    assert breakable("risk.fx_rates") == "risk.<wbr>fx_rates"
    assert (
        breakable("expect_values_to_be_unique(<b>)") == "expect_<wbr>values_<wbr>to_<wbr>be_<wbr>unique(<wbr>&lt;b&gt;)"
    )
