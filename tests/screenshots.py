"""Takes the manual's pictures from the demo's data: `make screenshots`. Those of every view go to build/screenshots."""

import os
import shutil
import sys
import tempfile
from itertools import product
from pathlib import Path

from qss.atlas import overlay
from qss.cli.story import CLUSTER, tell_story
from qss.server import serving_in_thread
from qss.wiring import build_service
from tests.browser import chromium, open_lineage
from tests.integration.conftest import WEBAPP
from tests.integration.hook import Hook

ROOT = Path(__file__).parents[1]
EVERY, MANUAL = ROOT / "build/screenshots", ROOT / "docs/images"
VIEWS = {
    "front": "",
    "incident": "incidents/1",
    "dataset": "dataset?id=aml.customer_risk",
    "wide-graph": "dataset?id=reporting.board_pack",
    "datasets": "datasets",
    "monitor": "monitor?id=reporting.liquidity",
    "why": "why?id=reporting.liquidity&column=balance",
    "coverage": "coverage",
    "report": "report",
    "holds": "holds",
    "what-if": "what-if?id=transactions.payments&own_score=50",
}
LOOKS = {"light": (1280, "light"), "dark": (1280, "dark"), "phone": (390, "light")}


def our_page(browser, settings):
    with serving_in_thread(build_service(settings)) as url:
        for (view, path), (look, (width, scheme)) in product(VIEWS.items(), LOOKS.items()):
            with browser.new_page(viewport={"width": width, "height": 800}, color_scheme=scheme) as page:
                page.goto(f"{url}/ui/{path}", wait_until="networkidle")  # a graph may come by its own request
                page.screenshot(path=EVERY / f"{view}-{look}.png", full_page=True)
                if (view, look) == ("incident", "light"):
                    box = page.locator(".card:has(.canvas)").bounding_box()
                    top = {"x": 0, "y": 0, "width": width, "height": box["y"] + box["height"] + 14}
                    page.screenshot(path=MANUAL / "incident.png", full_page=True, clip=top)


def atlas_pages(browser, atlas):
    tables = Hook(atlas, CLUSTER).search("hive_table")
    guid = next(one["guid"] for one in tables if one["attributes"]["qualifiedName"] == f"risk.exposure{CLUSTER}")
    overlay.install(WEBAPP, "http://127.0.0.1:8000")
    try:
        for name, ui in (("classic", "index.html"), ("new", "n/index.html")):
            with browser.new_page(viewport={"width": 1500, "height": 950}) as page:
                open_lineage(page, atlas, ui, guid)
                page.wait_for_selector(".qss-legend")
                page.wait_for_timeout(1500)  # Atlas zooms to fit
                page.focus(f"g.nodes > [id='{guid}'] .qss-badge")
                page.screenshot(path=EVERY / f"overlay-{name}.png")
    finally:
        overlay.remove(WEBAPP)
    shutil.copy(EVERY / "overlay-classic.png", MANUAL / "overlay.png")


def main(atlas):
    with tempfile.TemporaryDirectory() as folder:
        direct = tell_story(Path(folder, "direct"), through_atlas=False)
        os.environ.update(QSS_ATLAS_URL=atlas, QSS_ATLAS_USER="admin", QSS_ATLAS_PASSWORD="admin")
        tell_story(Path(folder, "atlas"), through_atlas=True)
        with chromium() as browser:
            our_page(browser, direct)
            atlas_pages(browser, atlas)


if __name__ == "__main__":
    MANUAL.mkdir(exist_ok=True)
    main(sys.argv[1])
