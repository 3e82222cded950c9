import pytest
from playwright.sync_api import expect

from tests.browser import open_lineage
from tests.integration.conftest import URL, WEBAPP
from tests.servers import Nginx
from tests.test_docs import blocks
from tests.world import qss

pytestmark = pytest.mark.services
expect.set_options(timeout=30_000)

CAUSE = "risk.<b>rates</b>"


@pytest.fixture
def uis(running_atlas):
    """The page of each of this release's UIs."""
    return {"classic": "index.html", "new": "n3/index.html" if running_atlas >= (2, 5) else "n/index.html"}


@pytest.fixture
def installed():
    if not WEBAPP:
        pytest.skip("set TEST_ATLAS_WEBAPP to that server's unpacked web application")
    qss("atlas", "overlay", WEBAPP, "--url", "https://qss.example.com")
    yield
    qss("atlas", "overlay", WEBAPP, "--remove")


@pytest.fixture
def page(browser, world, hook):
    hook.chain(CAUSE, "sales.orders", "sales.report")
    hook.result(CAUSE, "pf")
    hook.result("sales.orders", "p")
    world.score()
    with browser.new_page(viewport={"width": 1600, "height": 1000}) as page:
        yield page


def badge(page, hook, name):
    return page.locator(f"g.nodes > [id='{hook.guids[name]}'] .qss-badge")


@pytest.mark.parametrize("ui", ["classic", "new"])
def test_scores_show_in_the_graph_and_follow_its_redraws(installed, page, world, hook, uis, ui):
    errors = []
    page.on("pageerror", errors.append)
    realign = page.locator("[data-id=resetLineage], [aria-label='Realign Lineage']")
    open_lineage(page, URL, uis[ui], hook.guids["sales.orders"])
    orders = badge(page, hook, "sales.orders")
    expect(page.locator(".qss-badge")).to_have_count(3)
    expect(orders).to_have_text("▲ 60")
    expect(orders).to_have_attribute("href", f"https://qss.example.com/ui/dataset?id={hook.guids['sales.orders']}")
    assert world.show(hook.guids["sales.orders"]).trust_score == 60
    orders.hover()
    expect(page.get_by_role("tooltip").last).to_contain_text(f"Top risk: {hook(CAUSE)}")
    expect(page.locator(".qss-legend")).to_contain_text("▲ degraded")

    hook.result(CAUSE, "F")
    world.score()
    realign.click()
    expect(orders).to_have_text("✕ 20")
    assert page.locator(".qss-badge, .qss-legend").count() == 4

    page.route("**/entity/bulk?*", lambda route: route.fulfill(status=500))
    realign.click()
    expect(page.locator(".qss-legend")).to_contain_text("could not be read")
    assert (page.locator("g.nodes > g").count(), page.locator(".qss-badge").count(), errors) == (5, 0, [])


def test_by_the_manuals_reverse_proxy_for_a_viewer_who_may_not_see_everything(page, hook, uis, tmp_path):
    script = tmp_path / "qss-overlay.js"
    script.write_text(qss("atlas", "overlay", "--print").stdout)
    manual = blocks("docs/reference/atlas.md", "nginx")[0]
    with Nginx(manual.replace("http://atlas:21000", URL).replace("/etc/nginx/qss-overlay.js", str(script))) as proxy:
        open_lineage(page, f"http://127.0.0.1:{proxy.port}", uis["new"], hook.guids["sales.report"], "sales")
        expect(badge(page, hook, "sales.report")).to_have_text("▲ 68")
        assert page.locator(".qss-badge").count() == 2
