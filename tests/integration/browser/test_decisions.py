"""An incident's page, as a steward uses it on a phone."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from qss.documents import operations as op
from qss.web.incidents import LARGE_REACH
from tests.batches import profile, teach
from tests.browser import serious_findings
from tests.events import DB, column_checks, dataset, event, job

pytestmark = pytest.mark.services


@pytest.fixture
def phone(page):
    page.set_viewport_size({"width": 390, "height": 844})
    return page


def filled(page, title):
    page.locator("summary").get_by_text(title, exact=True).click()
    form = page.get_by_role("form", name=title, exact=True)
    form.get_by_label("Reason").fill("my words")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    return form


def send(page, title):
    with page.expect_navigation():
        filled(page, title).get_by_role("button").click()


def test_a_consumers_steward_releases_from_an_echo_and_revokes_after_a_question(phone, world, broken):
    world.result("risk.exposure", "F")
    world.score()
    token = world.call(op.CREATE_TOKEN, name="aml steward", role="steward", domains=["aml"]).token
    phone.set_extra_http_headers({"Authorization": f"Bearer {token}"})
    phone.goto(f"{broken}incidents/2")
    who = phone.get_by_role("region", name="Who is held")
    since = world.call(op.HOLDS).items[0].placed_at
    expect(who).to_contain_text(f"the job that builds aml.screening since {since:%Y-%m-%d %H:%M}")
    expect(phone.locator("form[aria-label=Release]")).to_contain_text("covers the whole group: fx.rates")
    send(phone, "Release aml")
    expect(who).to_contain_text("Nobody is held")
    assert not world.holds(inputs_of="aml.screening")

    form = filled(phone, "Revoke decision 1")
    expect(form).to_contain_text("Revoke this release? The jobs that it lets through are held again")
    assert serious_findings(phone) == {}
    form.get_by_role("button", name="Yes, revoke it").click()
    expect(phone.get_by_role("status")).to_contain_text("is revoked")
    phone.goto(f"{broken}holds")
    expect(phone.locator(".rows li")).to_contain_text("aml: the job that builds aml.screening")


def test_a_release_says_if_something_else_still_holds(phone, world, broken):
    world.result("sales.orders", "F")
    world.score()
    phone.goto(f"{broken}incidents/1")
    send(phone, "Release aml")
    expect(phone.get_by_role("status")).to_contain_text("Something else still holds aml")


def test_a_form_sent_twice_is_one_rejection_which_says_that_nobody_was_told(phone, world, broken):
    phone.goto(f"{broken}incidents/1")
    form = filled(phone, "Reject")
    form.evaluate("""form => fetch(form.getAttribute("action"), {
        method: "POST", body: new FormData(form, form.querySelector("button"))}).then(() => {})""")
    form.get_by_role("button").click()
    expect(phone.get_by_role("status")).to_contain_text("as decision 1. Nobody was told: fx has no route")
    assert world.call(op.DECISIONS, ended=True).total == 1


def test_an_acknowledgement_from_an_old_page_is_refused_with_what_changed(phone, world, broken):
    phone.emulate_media(color_scheme="dark")
    phone.goto(f"{broken}incidents/1")
    world.result("fx.rates", "fF")
    send(phone, "Acknowledge")
    expect(phone.get_by_role("alert")).to_contain_text("(own score 0.00; failing: c0, c1)")
    assert serious_findings(phone) == {}
    phone.get_by_role("button", name="Acknowledge").click()
    expect(phone.get_by_role("status")).to_contain_text("acknowledgement is on the record")


def test_a_clearing_root_is_not_green_while_its_echo_blocks_and_warns_of_unseen_rebuilds(phone, world, broken):
    world.result("risk.exposure", "F")
    world.score()
    world.result("fx.rates", "pP")
    world.score()
    phone.goto(f"{broken}incidents")
    expect(phone.locator(".rows .pill.critical").first).to_contain_text("an echo blocks")
    expect(phone.locator(".rows .pill.healthy")).to_have_count(0)
    world.result("risk.exposure", "P")
    world.score()
    phone.goto(f"{broken}incidents/1")
    until = world.call(op.INCIDENT, id="1").clears_at
    expect(phone.get_by_role("heading", level=1)).to_contain_text(
        f"until {until:%Y-%m-%d %H:%M}, if no check fails again"
    )
    expect(phone.get_by_text("Rebuilds cannot be seen for 2 datasets")).to_be_in_viewport()


def test_a_large_incident_fetches_its_recovery_and_keeps_a_link_if_it_cannot(phone, world, server):
    world.result("a.raw", "F", time=world.service.clock() - timedelta(minutes=9))
    built = event([dataset("a.raw")], [dataset(f"b.t{number:03}") for number in range(LARGE_REACH)])
    world.ingest(built | {"eventTime": world.service.clock() - timedelta(minutes=5)})
    world.edges("a.raw > c.unseen")
    world.score()
    world.result("a.raw", "P")
    world.score()
    phone.goto(f"{server}/ui/incidents/1")
    expect(phone.get_by_text("Rebuilds cannot be seen for 1 dataset")).to_be_in_viewport()
    expect(phone.locator("#rebuilds")).to_contain_text("0 of 100 done")
    assert (
        phone.get_by_role("heading", name="Decide").bounding_box()["y"]
        < phone.locator("#rebuilds h2").bounding_box()["y"]
    )
    phone.locator("#rebuilds").get_by_role("link", name="Next").click()
    expect(phone.locator("#rebuilds")).to_contain_text("b.t099")
    assert serious_findings(phone) == {}

    phone.route("**/recovery?*", lambda route: route.fulfill(status=429), times=1)
    with phone.expect_response("**/recovery?*"):
        phone.reload()
    phone.get_by_role("link", name="Show what to rebuild").click()
    expect(phone.get_by_role("heading", level=1)).to_have_text("Recovery from incident #1")
    expect(phone.get_by_text("Rebuilds cannot be seen for 1 dataset")).to_be_visible()
    phone.goto(f"{server}/ui/incidents/1/recovery?offset=150")
    expect(phone.locator("#rebuilds")).to_contain_text("0 of 100 done")


def test_a_phone_shows_what_a_check_found_and_what_to_run(phone, world, server):
    world.result("a.t", [{"name": "set", "status": "failed", "rows_checked": 200, "rows_failed": 3}])
    world.score()
    phone.goto(f"{server}/ui/incidents/1")
    expect(phone.get_by_text("Found 3 of 200 rows")).to_be_visible()
    expect(phone.get_by_text("qss ack 1")).to_be_visible()
    send(phone, "Override")
    expect(phone.get_by_role("status")).to_contain_text("override is on the record")


def test_accepting_an_anomaly_ends_the_hold_that_it_caused(phone, world, server):
    world.now = world.service.clock()
    world.ingest(job("b.stg", "a.raw:x>x"))
    world.policy("domains: {b: {hold_on: [anomaly]}}")
    teach(world, f"{DB}/a.raw")
    profile(world, f"{DB}/a.raw", x=0.4)
    assert world.holds(inputs_of="b.stg")
    world.score()
    phone.goto(f"{server}/ui/incidents/1")
    send(phone, "Accept")
    expect(phone.get_by_role("status")).to_contain_text("acceptance is on the record")
    assert not world.holds(inputs_of="b.stg")


def test_closing_frees_what_waited_for_a_rebuild(phone, world, server):
    def build():
        world.wait("1s")
        world.ingest(job("b.mid", "a.src:x>x", run=str(world.now)) | {"eventTime": world.now})

    world.now = world.service.clock()
    world.policy("defaults: {clear_after: 0s}")
    build()
    world.result("a.src", column_checks("x:F"))
    world.score()
    build()
    world.result("a.src", column_checks("x:P"))
    world.score()
    assert world.holds("b.mid")
    phone.goto(f"{server}/ui/incidents/1")
    send(phone, "Close")
    expect(phone.get_by_role("status")).to_contain_text("is on the record")
    assert not world.holds("b.mid")
