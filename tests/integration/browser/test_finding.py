"""Finding things in a real browser: by keyboard, without JavaScript, and on a phone."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.browser import serious_findings
from tests.world import checks

pytestmark = pytest.mark.services

PHONE = {"width": 390, "height": 844}
LONG = "warehouse.analytics_finance_reporting.fct_daily_counterparty_exposure_by_legal_entity"
OVERFLOWING = """() => [document.documentElement, ...document.querySelectorAll(".scroll")]
    .filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.ariaLabel ?? "the page")"""


def test_search_suggests_as_you_type_and_is_used_by_keyboard_or_pointer(page, world, broken):
    world.edges("sales.orders > sales.<b>daily</b>_orders", *(f"sales.orders > sales.orders_{n}" for n in range(9)))
    page.goto(broken)
    box, options = page.get_by_role("combobox", name="Find a dataset"), page.locator("#matches li")
    box.press_sequentially("ORDER")
    expect(options.first).to_have_text("sales.orders ? unverified")
    expect(options.last).to_have_text("All 11 datasets that fit")
    box.press("ArrowUp")
    expect(box).to_have_attribute("aria-activedescendant", "match-all")
    assert serious_findings(page) == {}
    box.press("Escape")
    expect(options).to_have_count(0)
    box.press_sequentially(" dai")
    expect(options).to_have_count(1)
    box.press("ArrowDown")
    box.press("Enter")
    expect(page.locator("h1 .name")).to_have_text("sales.<b>daily</b>_orders")
    box.fill("rates")
    options.get_by_text("fx.rates").click()
    expect(page.locator("h1 .name")).to_have_text("fx.rates")


def test_search_and_the_incidents_filter_work_by_keyboard_without_javascript(browser, world, broken):
    world.result("hr.staff", "F")
    world.score()
    with browser.new_page(java_script_enabled=False) as page:
        page.goto(f"{broken}incidents")
        expect(page.locator(".rows .line")).to_contain_text(["holds 1 pipeline", "hr.staff"])
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")  # skips to the content
        for key in ("Tab", "Tab", "h", "Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.locator(".rows a")).to_have_text(["hr.staff"])
        page.get_by_label("Find a dataset").press_sequentially("EXPO risk\n")
        expect(page.locator("td a")).to_have_text(["risk.exposure"])


def test_a_backfill_is_drawn_across_the_chart_and_its_history_names_the_check(page, world, server):
    now = world.service.clock()
    runs = {now - timedelta(hours=12 * n): "pf" if n == 55 else "pp" for n in range(61)}
    world.ingest([{"dataset": "a.t", "time": time, "checks": checks(outcomes)} for time, outcomes in runs.items()])
    world.score()
    page.goto(f"{server}/ui/dataset?id=a.t")
    expect(page.locator(".chart time").first).to_have_text(f"{min(runs):%Y-%m-%d %H:%M}")
    expect(page.locator(".chart .failed")).to_have_attribute("cx", "8.08%")
    page.get_by_role("link", name="All 61 results").press("Enter")
    page.get_by_role("link", name="Next").press("Enter")
    expect(page.locator(".change")).to_have_text(["c1: failed → passed", "c1: passed → failed"])


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_on_a_phone_nothing_scrolls_sideways_and_nothing_serious_is_found(page, world, broken, scheme):
    world.edges(f"{LONG} > aml.screening")
    counts = {"rows_checked": 123_456_789, "rows_failed": 1_234_567, "issues_open": 1_234_567, "issues_fixed": 123_456}
    world.result(LONG, [*checks("ppp"), {"name": LONG, "status": "failed", **counts}], suite=LONG)
    world.score()
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme=scheme)
    of_one = f"dataset?id={LONG}", f"history?id={LONG}", "dataset?id=none"
    for view in ("", "incidents", "holds", "domains", *of_one, "datasets"):
        page.goto(broken + view)
        assert (view, page.evaluate(OVERFLOWING), serious_findings(page)) == (view, [], {})
    expect(page.locator("th:visible")).to_have_text(["Dataset", "Status", "Trust"])
