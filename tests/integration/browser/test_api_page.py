"""The API's own page."""

import pytest
from playwright.sync_api import expect

from qss.documents import operations as op

pytestmark = pytest.mark.services


def test_the_samples_can_be_sent_as_the_page_fills_them_in(browser, server, world):
    with browser.new_page() as page:
        page.goto(f"{server}/docs")
        page.locator(".opblock-tag").click()
        for path in ("/results", "/ingest", "/gate", "/datasets/{id}/retire"):
            route = page.locator(".opblock", has=page.locator(f'[data-path="{path}"]'))
            route.locator(".opblock-summary-method").click()
            route.get_by_role("button", name="Try it out").click()
            route.get_by_role("button", name="Execute").click()
            expect(route.locator(".live-responses-table tbody .response-col_status")).to_have_text("200")
    assert world.lineage() == {"example.qss_orders > example.qss_report"}
    assert world.call(op.HISTORY, id="example.qss_orders", kind="retirement").total == 1
