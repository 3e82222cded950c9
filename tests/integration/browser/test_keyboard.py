"""The page by keyboard alone: Tab comes to every control, and every decision can be made."""

import pytest
from playwright.sync_api import expect

from qss.documents import operations as op
from tests.artifacts import model
from tests.batches import profile, teach
from tests.service.test_dbt_rebuild import exposing

pytestmark = pytest.mark.services

VIEWS = [
    "",
    "domains",
    "datasets",
    "holds",
    "incidents",
    "incidents/1",
    "incidents/2",
    "incidents/2/rebuild",
    "incidents/3",
    "dataset?id=risk.exposure",
    "history?id=fx.rates",
    "monitor?id=sales.orders",
    "why?id=sales.orders",
    "what-if?id=sales.orders",
    "suggestions?id=sales.orders",
    "coverage",
    "report",
]
NOTE_FOCUS = """() => {
    const at = document.activeElement, box = at.getBoundingClientRect();
    const isOnScreen = box.bottom > 0 && box.top < innerHeight && box.right > 0 && box.left < innerWidth;
    at.dataset.focus = isOnScreen && getComputedStyle(at).outlineStyle !== "none" ? "seen" : "unseen";
    return at === document.body ? "end" : at.matches("details:not([open]) > summary") ? "closed" : "other";
}"""
MISSED = """() => [...document.querySelectorAll("a[href], button, input, select, textarea, summary")]
    .filter(one => one.checkVisibility() && one.dataset.focus !== "seen").map(one => one.outerHTML)"""


@pytest.fixture
def incidents(world, broken):
    """The first blocks, the second awaits a rebuild, and the third is an anomaly."""
    world.now = world.service.clock()
    dbt = exposing(world, model("a", "incremental", "cause"))
    dbt("build", "cause:success check:pass")
    teach(world, "sales.orders", "risk.exposure")
    for name in ("sales.orders", "risk.exposure"):
        profile(world, name, rows=4_000)
    world.score()
    return broken


@pytest.mark.parametrize("width", [390, 1280])
def test_tab_comes_to_every_control_and_shows_where_it_is(page, incidents, width):
    page.set_viewport_size({"width": width, "height": 800})
    for view in VIEWS:
        assert page.goto(incidents + view, wait_until="networkidle").ok, view
        for _ in range(200):
            page.keyboard.press("Tab")
            if (place := page.evaluate(NOTE_FOCUS)) == "end":
                break
            if place == "closed":
                page.keyboard.press("Enter")
        assert (place, page.evaluate(MISSED)) == ("end", []), view


def tab_to(page, control):
    for _ in range(100):
        page.keyboard.press("Tab")
        if control.evaluate("control => control === document.activeElement"):
            return
    pytest.fail(f"{control} cannot be reached")


def decide(page, title, **choices):
    form = page.get_by_role("form", name=title, exact=True)
    tab_to(page, page.locator("summary").filter(has=page.get_by_text(title, exact=True)))
    page.keyboard.press("Enter")
    for name, typed in (choices | {"reason": title}).items():
        tab_to(page, form.locator(f"[name={name}]"))
        page.keyboard.type(typed)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_every_decision_is_made_by_keyboard(page, world, incidents):
    page.goto(f"{incidents}incidents/1")
    decide(page, "Acknowledge")
    decide(page, "Release aml")
    decide(page, "Revoke decision 2")
    decide(page, "Release", consumer="risk", duration="4")
    decide(page, "Reject")
    decide(page, "Override")
    for number, title in ((2, "Close"), (3, "Accept")):
        page.goto(f"{incidents}incidents/{number}")
        decide(page, title)

    made = sorted(world.call(op.DECISIONS, ended=True).items, key=lambda one: one.id)
    assert [one.kind for one in made] == ["ack", "release", "release", "reject", "override", "close", "accept"]
    assert (made[1].in_force, made[2].domain) == (False, "risk")
