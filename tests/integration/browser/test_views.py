"""Monitors, causes, coverage, the report and the rebuild commands, in a browser."""

import json
import threading

import pytest
from playwright.sync_api import expect

from qss.documents import operations as op
from qss.web import kept
from qss.web.access import session
from tests.artifacts import model
from tests.batches import profile, teach
from tests.browser import serious_findings
from tests.service.test_dbt_rebuild import exposing

pytestmark = pytest.mark.services


def fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    return page.evaluate("document.documentElement.scrollWidth <= 390") and serious_findings(page) == {}


@pytest.fixture
def silent_fault(world, server):
    world.now = world.service.clock()
    world.edges("sales.orders > risk.exposure")
    teach(world, "sales.orders", "risk.exposure")
    for name in ("sales.orders", "risk.exposure"):
        profile(world, name, rows=4_000)
    world.score()
    return f"{server}/ui/"


def test_an_anomaly_is_traced_and_then_called_normal_by_keyboard(page, world, silent_fault):
    page.goto(f"{silent_fault}dataset?id=risk.exposure")
    page.get_by_role("link", name="Monitors: charts").press("Enter")
    expect(page.get_by_role("img", name="The newest value of rows is 4,000: open anomaly")).to_be_visible()
    page.get_by_text("batches as a table").press("Enter")
    expect(page.get_by_role("row").filter(has_text="learning")).to_have_count(7)
    assert fits_a_phone(page)

    page.get_by_role("link", name="Where did it begin?").press("Enter")
    expect(page.locator("ol.rows li").first).to_contain_text("sales.orders")
    assert fits_a_phone(page)

    page.go_back()
    page.get_by_label("Reason").fill("a holiday")
    page.keyboard.press("Enter")
    expect(page.get_by_role("img", name="4,000: accepted")).to_be_visible()
    assert [one.reason for one in world.call(op.DECISIONS).items] == ["a holiday"]


@pytest.mark.parametrize("scripts", [True, False])
def test_on_a_large_mesh_coverage_appears_by_itself_once_it_is_worked_out(browser, silent_fault, monkeypatch, scripts):
    may_go_on, perform = threading.Event(), session.perform
    monkeypatch.setattr(kept, "LARGE", 1)
    monkeypatch.setattr(session, "perform", lambda *arguments: may_go_on.wait(30) and perform(*arguments))
    with browser.new_page(java_script_enabled=scripts) as page:
        page.goto(f"{silent_fault}coverage#content")
        expect(page.get_by_text("This reads 2 datasets")).to_be_visible()
        page.get_by_placeholder("Find a dataset").fill("half a na")
        may_go_on.set()
        expect(page.get_by_role("link", name="Suggestions for sales.orders x")).to_be_visible()
        expect(page.get_by_placeholder("Find a dataset")).to_have_value("half a na" if scripts else "")


def test_suggested_checks_are_copied_by_a_button_or_without_scripts_selected(page, browser, silent_fault):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{silent_fault}coverage")
    assert fits_a_phone(page)
    page.get_by_role("link", name="Suggestions for sales.orders x").click()
    page.get_by_role("button", name="Copy: The suite").press("Enter")
    expect(page.get_by_role("status").first).to_have_text("✓ Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert json.loads(copied)["expectations"]
    assert fits_a_phone(page)
    with browser.new_page(java_script_enabled=False) as plain:
        plain.goto(page.url)
        expect(plain.get_by_role("button", name="Copy")).to_have_count(0)
        expect(plain.get_by_role("textbox", name="The suite")).to_have_value(copied)


def test_the_report_is_narrowed_to_a_domain_and_leads_to_its_incident(page, broken):
    page.emulate_media(color_scheme="dark")
    page.goto(f"{broken}report")
    page.get_by_label("Domain").select_option("fx")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Data quality in fx")
    expect(page.locator("blockquote").first).to_contain_text("cover only part of the period")
    assert fits_a_phone(page)
    page.get_by_role("link", name="incident 1").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("fx.rates")


def test_a_recovering_incident_leads_to_its_dbt_commands(page, world, server):
    world.now = world.service.clock()
    dbt = exposing(world, model("a", "incremental", "cause"))
    dbt("build", "cause:success check:pass")
    world.score()
    page.goto(f"{server}/ui/incidents/1")
    page.get_by_role("link", name="The dbt commands").click()
    expect(page.get_by_role("textbox", name="Step 1")).to_have_value("dbt build --full-refresh --select a")
    assert fits_a_phone(page)
