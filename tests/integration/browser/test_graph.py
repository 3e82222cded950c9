"""The graph and the what-if form, judged by what Cytoscape has rendered and by real clicks."""

import pytest
from playwright.sync_api import expect

from qss.model.records import Dataset
from tests.browser import serious_findings
from tests.views.test_what_if import reads

pytestmark = pytest.mark.services

DRAWN = "document.querySelector('.canvas').cy"
LONG = "customer_transactions_by_region_and_day"


def node(name):
    return f"{DRAWN}.nodes().filter(node => node.data('node')?.dataset === '{name}')"


def assert_readable(page, *names):
    width, height, zoom = page.evaluate(f"[{DRAWN}.width(), {DRAWN}.height(), {DRAWN}.zoom()]")
    for name in names:
        box = page.evaluate(f"{node(name)}.renderedBoundingBox()")
        assert 0 <= box["x1"] < box["x2"] <= width, name
        assert 0 <= box["y1"] < box["y2"] <= height, name
        assert page.evaluate(f"{node(name)}.numericStyle('font-size')") * zoom >= 10.99
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def click(page, position):
    page.locator(".canvas").click(position=position)


@pytest.fixture
def columns(world, server):
    """`amount` fails. It feeds the report through b.totals, and not through b.notes or the edge from there."""
    jobs = [
        reads("b.totals", {"a.orders": [("amount", "total")]}),
        reads("b.notes", {"a.orders": [("note", "text")]}),
        reads("c.report", {"b.totals": [("total", "revenue")], "b.notes": None, "a.orders": [("note", "remark")]}),
    ]
    world.store(datasets=[Dataset("plain", "a.orders", columns="amount,note")], jobs=jobs)
    world.result("a.orders", [{"name": "positive", "status": "failed", "gating": True, "column": "amount"}])
    world.result("c.report", "pf")
    world.score()
    return f"{server}/ui/"


def test_it_is_laid_out_again_when_a_phone_is_turned(page, columns):
    page.set_viewport_size({"width": 844, "height": 390})
    page.goto(f"{columns}dataset?id=c.report")
    page.set_viewport_size({"width": 390, "height": 844})
    page.wait_for_function(f"() => {node('a.orders')}.position('y') + 100 < {node('c.report')}.position('y')")
    assert_readable(page, "a.orders", "c.report")


@pytest.mark.parametrize("hops", [3, 120])
def test_it_opens_with_the_cause_and_the_dataset_readable_among_hundreds(page, world, server, hops):
    chain = [f"a.{LONG}_{number}" for number in range(hops + 1)]
    world.edges(" > ".join(chain), *(f"b.in{number} > {chain[-1]} > c.out{number}" for number in range(150)))
    world.result(chain[0], "F")
    world.result(chain[-1], "pf")
    assert world.incidents() == {chain[0]: [chain[-1]]}
    for width in (390, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        for view in (f"dataset?id={chain[-1]}", "incidents/2"):
            page.goto(f"{server}/ui/{view}")
            assert_readable(page, chain[0], chain[-1])
    if hops > 10:
        click(page, page.evaluate(f"{DRAWN}.$('.fold').renderedPosition()"))
        assert page.evaluate(f"{DRAWN}.$('edge.path').length") >= hops
    page.get_by_role("button", name="Show all").press("Enter")
    assert page.evaluate(f"{DRAWN}.nodes().length") == (200 if hops > 10 else 154)
    assert_readable(page, chain[-1])


def test_root_and_echo_differ_in_word_and_outline(page, columns):
    page.goto(f"{columns}incidents/1")
    looks = "[{0}.data('label').split('\\n')[0], {0}.style('shape'), {0}.style('border-style')]"
    assert page.evaluate(looks.format(node("a.orders"))) == ["ROOT", "polygon", "solid"]
    assert page.evaluate(looks.format(node("c.report"))) == ["ECHO", "round-rectangle", "dashed"]


def test_a_click_finds_its_node_after_a_form_above_has_moved_the_graph(page, columns):
    page.set_viewport_size({"width": 1280, "height": 2400})
    page.goto(f"{columns}incidents/1")
    page.locator(".canvas").hover()
    page.locator("summary").get_by_text("Override", exact=True).click()
    click(page, page.evaluate(f"{node('b.totals')}.renderedPosition()"))
    expect(page.locator(".picked")).to_have_text("Open b.totals")


def test_a_click_where_an_edge_crosses_a_node_picks_the_node(page, columns):
    page.goto(f"{columns}dataset?id=c.report")
    crossing = f"{node('b.totals')}.edgesTo({node('c.report')})"
    page.evaluate(f"void {node('b.notes')}.position({crossing}.midpoint())")
    click(page, page.evaluate(f"{crossing}.renderedMidpoint()"))
    expect(page.locator(".picked")).to_have_text("Open b.notes")


@pytest.mark.parametrize("view", ["incidents/1", "dataset?id=c.report"])
def test_a_failed_column_is_followed_on_the_edges_and_in_text(page, columns, view):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(columns + view)
    labels = page.evaluate(f"{DRAWN}.$('edge.path').map(edge => edge.style('label'))")
    assert labels == ["amount\n→ total", "total\n→ revenue"]
    steps = ["amount of a.orders feeds total of b.totals", "total of b.totals feeds revenue of c.report"]
    expect(page.locator(".column-path").get_by_role("listitem")).to_have_text(steps)
    page.locator(".column-path summary").focus()
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_have_text("a.orders")


def test_a_mistyped_column_is_chosen_anew_and_the_graph_says_whose_job_is_held(page, columns):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{columns}what-if?id=a.orders&column=nots")
    expect(page.get_by_role("alert")).to_contain_text("no known column 'nots'")
    assert serious_findings(page) == {}
    with page.expect_navigation():
        page.get_by_role("navigation", name="Choose a column").get_by_role("link").first.press("Enter")
    expect(page.get_by_label("On the column")).to_have_value("note")
    expect(page.locator(".legend")).to_be_visible()
    for name, job in (("b.notes", "newly held"), ("b.totals", "held already")):
        assert page.evaluate(f"{node(name)}.data('label')").endswith(f"critical\njob {job}")
        expect(page.get_by_role("region", name="would affect").get_by_role("row", name=name)).to_contain_text(job)
    assert_readable(page, "a.orders")
    page.emulate_media(color_scheme="dark")
    page.locator("#lineage-list summary").click()
    assert serious_findings(page) == {}
    assert page.evaluate("[...document.querySelectorAll('.scroll')].every(one => one.scrollWidth <= one.clientWidth)")


def test_a_what_ifs_graph_grows_on_a_click_and_keeps_its_supposition(page, world, server):
    world.edges("a.orders > b.totals", "z.rates > b.totals")
    page.goto(f"{server}/ui/what-if?id=a.orders&own_score=70")
    expect(page.locator(".legend")).to_be_visible()
    click(page, page.evaluate(f"{node('b.totals')}.renderedPosition()"))
    page.wait_for_url("**/what-if?id=a.orders&own_score=70&expand=b.totals")
    assert_readable(page, "a.orders", "z.rates")
    assert page.evaluate(f"{node('b.totals')}.data('label')") == "b.totals\n▲ 76 degraded\njob runs"
