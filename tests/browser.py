"""The system's Chromium, without a head."""

import shutil
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "these tests need `chromium` on the PATH"
    with sync_playwright() as playwright:
        # Nothing but loopback resolves, so a page that needed a CDN would fail.
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        browser = playwright.chromium.launch(executable_path=program, args=[only_loopback])
        yield browser
        browser.close()


def serious_findings(page):
    """What axe-core finds serious or critical in the page as it is, each with the elements at fault."""
    violations = Axe().run(page).response["violations"]
    serious = (one for one in violations if one["impact"] in ("serious", "critical"))
    return {one["id"]: [node["html"][:120] for node in one["nodes"]] for one in serious}


def open_lineage(page, atlas, ui, guid, user="admin"):
    page.goto(f"{atlas}/login.jsp")
    page.fill("#username", user)
    page.fill("#password", user)
    page.click("#signIn")
    page.wait_for_url("**/index.html*", wait_until="commit")
    page.goto("about:blank")
    route = "#" if ui.startswith("n3/") else "#!"
    page.goto(f"{atlas}/{ui}{route}/detailPage/{guid}?tabActive=lineage")
    page.wait_for_selector("g.nodes > g")
