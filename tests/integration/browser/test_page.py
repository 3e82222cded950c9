import csv
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from qss.documents import operations as op
from qss.model.outbox import Alerting
from tests.servers import eventually

pytestmark = pytest.mark.services

MARKUP = "<img src=x onerror=alert(1)></script>'\"{{7*7}}"
DRAWN = "document.querySelector('.canvas').cy"


def labels(page, selector="node"):
    return page.evaluate(f"{DRAWN}.$('{selector}').map(node => node.data('label'))")


def test_from_an_alerts_link_to_an_override_by_keyboard_alone(page, world, server, hooks):
    world.service.alerting = Alerting(server)
    world.policy(f"defaults: {{notify: {{webhook: '{hooks.url}', events: incident}}}}")
    world.edges("fx.rates > risk.exposure")
    world.result("fx.rates", [{"name": "rate in range", "status": "failed", "gating": True}])
    world.score()
    token = world.call(op.CREATE_TOKEN, name="fx steward", role="steward", domains=["fx"]).token

    def tab_to(text):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("(at = document.activeElement).name || at.textContent.trim()").startswith(text):
                return
        pytest.fail(f"{text} cannot be reached")

    page.goto(hooks.take()[0]["link"])
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type(token + "\n")
    expect(page.get_by_role("cell", name="rate in range")).to_be_in_viewport()
    expect(page.get_by_role("heading", level=1)).to_contain_text("fx.rates")
    tab_to("Override")
    page.keyboard.press("Enter")
    tab_to("reason")
    page.keyboard.type("checked by hand\n")
    expect(page.get_by_role("status")).to_contain_text("override is on the record")
    assert not world.holds("risk.exposure")
    assert [(one.actor, one.reason) for one in world.call(op.DECISIONS).items] == [("fx steward", "checked by hand")]


def test_acknowledge_release_revoke_and_reject(page, world, broken):
    page.goto(broken)
    page.get_by_role("link", name="incident #1").click()

    def send(title, **choices):
        page.locator("summary").get_by_text(title, exact=True).click()
        form = page.get_by_role("form", name=title, exact=True)
        for name, value in choices.items():
            form.locator(f"[name={name}]").select_option(value)
        form.get_by_label("Reason").fill(f"to {title}")
        with page.expect_navigation():
            form.get_by_role("button").click()

    send("Acknowledge")
    send("Release", consumer="aml", duration="4h")
    assert (world.holds(inputs_of="aml.screening"), world.holds(inputs_of="risk.exposure")) == (False, True)
    send("Revoke decision 2")
    assert world.holds(inputs_of="aml.screening")
    send("Reject")
    expect(page.locator(".timeline strong")).to_have_text(["Rejected", "Revoked", "Released", "Acknowledged", "Opened"])


def test_another_sites_form_decides_nothing(page, world, broken, server):
    page.goto(broken)
    page.goto(f"{server.replace('127.0.0.1', 'localhost')}/healthz")
    page.set_content(
        f"<form method=post action='{broken}incidents/1'><input name=reason value=x><button name=action value=ack>"
    )
    page.click("button")
    expect(page.get_by_role("heading")).to_have_text("Not allowed")
    assert world.call(op.DECISIONS).total == 0


def test_the_graph_draws_every_edge_and_grows_on_a_click(page, world, broken):
    wide = "aml.screening_of_all_customers"
    world.edges("sales.orders > sales.returns", f"aml.screening > {wide} > {wide}")
    page.goto(f"{broken}dataset?id=aml.screening")
    assert labels(page, ".fails") == ["ROOT\nfx.rates\n✕ 0 critical"]
    assert page.evaluate(f"{DRAWN}.$('edge.path').map(edge => edge.source().data('node').dataset)") == ["fx.rates"]
    assert page.evaluate(f"{DRAWN}.edges().map(edge => Number.isFinite(edge.targetEndpoint().x))") == [True] * 6

    place = page.evaluate(f"{DRAWN}.nodes('[label *= \"+1\"]').renderedPosition()")
    page.locator(".canvas").click(position=place)
    page.wait_for_url("**expand=sales.orders")
    for _ in ("as grown", "from its address"):
        assert "sales.returns\n? unverified" in labels(page)
        page.reload()


def test_search_sort_page_download_and_what_if(page, world, broken):
    world.edges(*(f"sales.orders > sales.t{number:02}" for number in range(60)))
    page.goto(broken)
    page.get_by_label("Find a dataset").press_sequentially("SALES.T\n")
    for order in ("ascending", "descending"):
        page.get_by_role("link", name="Dataset", exact=order == "ascending").last.click()
        expect(page.locator("th").first).to_have_attribute("aria-sort", order)
    page.get_by_role("link", name="Next").click()
    expect(page.locator("td a")).to_have_text([f"sales.t{number:02}" for number in range(9, -1, -1)])
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert len([*csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())]) == 60

    page.get_by_role("link", name="What if").click()
    page.get_by_label("Dataset", exact=True).press_sequentially("orders\n")
    expect(page.locator(".figures dd")).to_have_text(["60", "60", "0"])


def test_markup_stays_text_and_no_view_is_wider_than_a_phone(page, world, server):
    name, long = f"{MARKUP}.t/../a b%2F?#", "x" * 300
    world.ingest([{"upstream": name, "downstream": f"{long}.out"}])
    world.call(op.APPLY_POLICY, files=[{"name": "p", "text": "defaults: {owners: ['<i>o</i>']}"}])
    world.result(name, [{"name": MARKUP + long, "status": "failed", "gating": True}], suite=MARKUP, partition=MARKUP)
    world.call(op.ACK, id=name, reason=MARKUP + long)
    world.gate(inputs_of=f"{long}.out")
    world.score()
    page.set_viewport_size({"width": 360, "height": 700})
    query = urlencode({"id": name})
    for view in ("", "incidents", "holds", "datasets", "incidents/1", f"dataset?{query}", f"what-if?{query}"):
        page.goto(f"{server}/ui/{view}")
        assert MARKUP in page.text_content("main"), view
        assert page.locator("img[src=x], i:has-text('o')").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, view


def test_the_graph_follows_dark_mode(page, broken):
    page.goto(f"{broken}incidents/1")
    ink = f"{DRAWN}.nodes().last().numericStyle('color')[0]"
    assert page.evaluate(ink) < 50
    page.emulate_media(color_scheme="dark")
    eventually(lambda: page.evaluate(ink) > 200)
