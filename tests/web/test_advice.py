"""The report, coverage, suggestions, causes and rebuild commands, over HTTP."""

import html
import json
import re
import threading
from types import SimpleNamespace

import pytest
import yaml

from qss.documents import operations as op
from qss.reporting.markdown import markdown
from qss.web import kept
from qss.web.access import session
from qss.web.app import create_app
from tests.artifacts import model
from tests.batches import teach
from tests.servers import eventually
from tests.service.test_dbt_rebuild import exposing


@pytest.fixture
def page(world):
    return create_app(world.service).test_client()


def words(reply):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", reply.text)).split())


def to_copy(reply):
    return [html.unescape(text) for text in re.findall("<textarea.*?>(.*?)</textarea>", reply.text, re.DOTALL)]


def test_the_report_says_all_that_the_command_does_and_links_its_incidents(page, example):
    example.score()
    reply = page.get("/ui/report?since=30d&domain=risk")
    expected = example.call(op.REPORT, since="30d", domain="risk")
    assert expected.caveats
    for line in markdown(expected).splitlines():
        assert line.lstrip("#>*- ").replace("`", "") in words(reply)
    assert re.search(r'href="/ui/dataset\?id=risk.exposure".*href="/ui/incidents/\d"', reply.text)


@pytest.mark.parametrize("markup", ["<b>`[x](/y)", "[x](javascript:f()) <javascript:f()> ![x](/y) *b* &lt; \\"])
def test_names_in_the_report_stay_text(page, world, markup):
    world.result(name := f"a.{markup}", [{"name": markup, "status": "failed", "gating": True}])
    world.score()
    reply = page.get("/ui/report")
    assert f"{markup} on {name}" in words(reply)
    assert not re.search(r'<b>|<em>|<img|href="(javascript|/y)', reply.text.partition("<main")[2])


@pytest.mark.parametrize(("query", "status"), [("since=soon", 400), ("domain=nowhere", 404)])
def test_a_report_that_is_refused_keeps_its_form(page, example, query, status):
    reply = page.get(f"/ui/report?{query}")
    assert (reply.status_code, 'name="since"' in reply.text, 'role="alert"' in reply.text) == (status, True, True)


def answered(page, path):
    """As a browser does, which asks again while it is told to."""
    return eventually(lambda: (reply := page.get(path, follow_redirects=True)).status_code != 202 and reply)


@pytest.fixture
def large(monkeypatch):
    """Takes any mesh for a large one. Lists the work that was begun, which waits while `may_go_on` is cleared."""
    begun, may_go_on, perform = [], threading.Event(), session.perform

    def held_up(service, operation, request):
        begun.append(operation)
        may_go_on.wait(10)
        return perform(service, operation, request)

    may_go_on.set()
    monkeypatch.setattr(kept, "LARGE", 1)
    monkeypatch.setattr(session, "perform", held_up)
    return SimpleNamespace(begun=begun, may_go_on=may_go_on)


def test_on_a_small_mesh_no_answer_is_kept(page, example):
    assert ["As of" in page.get("/ui/report").text for _ in range(2)] == [False, False]


def test_on_a_large_mesh_an_answer_is_kept_for_a_while_and_says_so(page, example, large):
    def is_kept(query=""):
        before = len(large.begun)
        assert "As of 2026-01-05" in words(answered(page, f"/ui/report{query}"))
        return len(large.begun) == before

    assert [is_kept(), is_kept(), is_kept("?domain=risk"), is_kept("?fresh=1")] == [False, True, False, False]
    example.wait("5m")
    assert [is_kept(), is_kept()] == [False, True]
    example.policy("domains: {risk: {scoring: false}}")
    assert [is_kept(), is_kept()] == [False, True]
    example.call(op.CREATE_TOKEN, name="first", role="admin")
    assert page.get("/ui/report").status_code == 401


def test_no_request_waits_for_slow_work_and_reloading_begins_no_more(page, example, large):
    large.may_go_on.clear()
    for path in ("coverage", "coverage", "coverage?fresh=1", "report"):
        reply = page.get(f"/ui/{path}", follow_redirects=True)
        assert (reply.status_code, "Working it out" in reply.text) == (202, True)
    example.wait("1h")  # longer than an answer is kept
    large.may_go_on.set()
    assert "Checks to add" in answered(page, "/ui/coverage").text
    assert large.begun == [op.COVERAGE]


def test_a_refusal_from_the_background_is_shown_and_not_kept(page, example, large):
    assert answered(page, "/ui/report?domain=staff").status_code == 404
    example.result("staff.people", "P")
    assert answered(page, "/ui/report?domain=staff").status_code == 200


def test_coverage_leads_to_checks_for_both_tools(page, world):
    assert "There is no dataset to score" in page.get("/ui/coverage").text
    world.edges("sales.orders > risk.exposure")
    teach(world, "sales.orders")
    assert "sales.orders" not in words(page.get("/ui/coverage?domain=risk"))
    link = re.search(r'href="(/ui/suggestions[^"]*)"', page.get("/ui/coverage?domain=sales").text)[1]
    suite, tests = to_copy(page.get(html.unescape(link)))
    assert [one["kwargs"]["column"] for one in json.loads(suite)["expectations"]] == ["x"]
    assert yaml.safe_load(tests)["models"][0]["name"] == "orders"


def test_why_gives_the_evidence_and_the_suspects(page, world):
    world.edges("fx.rates > risk.exposure", "fx.rates > aml.screening")
    world.result("fx.rates", "P")
    assert "no proof that it is sound" in words(page.get("/ui/why?id=risk.exposure"))
    world.result("fx.rates", "F")
    said, why = words(page.get("/ui/why?id=risk.exposure")), world.call(op.WHY, id="risk.exposure")
    assert why.causes[0].evidence[0].replace("`", "") in said
    assert "suspected cause: aml.screening" in said


def test_the_rebuild_commands_come_with_what_dbt_cannot_clean(page, world):
    dbt = exposing(world, model("a", "table", "cause"), model("b", "incremental", "a"))
    failing = page.get("/ui/incidents/1/rebuild")
    assert (to_copy(failing), "Fix it first" in words(failing), "Owner: " in words(failing)) == ([], True, True)
    dbt("build", "cause:success check:pass")
    world.score()
    assert 'href="/ui/incidents/1/rebuild"' in page.get("/ui/incidents/1").text
    commands = ["dbt build --select a", "dbt build --full-refresh --select b"]
    assert to_copy(page.get("/ui/incidents/1/rebuild")) == commands
    assert page.get("/ui/incidents/9/rebuild").status_code == 404


def test_without_a_dbt_project_no_all_clear_is_given(page, example):
    example.score()
    assert "No dbt project is stored" in page.get("/ui/incidents/1/rebuild").text
