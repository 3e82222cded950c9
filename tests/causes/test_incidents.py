"""What a scoring run makes of an incident's likely cause: who is told, and what is suspect."""

import pytest

from qss.alerts.shortening import Wording, shortened
from qss.documents import operations as op
from qss.service import core
from qss.service.mesh import saving
from tests.batches import profile
from tests.causes.pipeline import JOBS, Pipeline, check, full, mart, not_null
from tests.events import changed, event
from tests.world import codes, new_process

NULLS = {"c.mart": mart(nulls="failed")}
THIN = NULLS | {"a.raw": [not_null("x")]}
"""It began on b.stg, b.int or c.mart."""
FEW_NULLS = {"a.raw": {"x": 0.001}}
"""Too few for an anomaly, so a.raw has no incident of its own."""


def opting_out(domain):
    return f"domains: {{{domain}: {{datasets: ['{domain}.*'], scoring: false}}}}"


@pytest.fixture
def told(world, hooks):
    world.policy(f"defaults: {{notify: [{hooks.route()}]}}")
    return lambda: {one["domain"]: one for one in hooks.take()}


def test_the_likely_cause_is_in_the_incident_and_in_both_owners_alerts(world, told):
    Pipeline(world, profiled=["a.raw"]).night(NULLS, FEW_NULLS)
    (incident,) = world.call(op.INCIDENTS).items
    assert (incident.dataset, incident.likely_cause) == (full("c.mart"), full("a.raw"))
    assert world.call(op.INCIDENT, id=incident.dataset).why.causes[0].dataset == full("a.raw")
    alerts = told()
    assert {domain: one["event"] for domain, one in alerts.items()} == {
        "a": "incident.suspected",
        "c": "incident.opened",
    }
    assert alerts["a"]["title"] == f"[QSS] {full('a.raw')} is the likely cause of what went wrong on {full('c.mart')}"
    assert f"The fault most likely began on {full('a.raw')}, which belongs to the a domain." in alerts["c"]["text"]
    for one in alerts.values():
        assert "0.1% of `x` was null" in one["text"]
        assert f"qss why {full('c.mart')}" in one["text"]
        assert one["causes"][0]["columns"] == ["x"]


def test_a_shortened_alert_still_says_where_it_began(world, told):
    Pipeline(world, profiled=["a.raw"]).night(NULLS, FEW_NULLS)
    alert = told()["c"]
    short = shortened(Wording(alert["title"], alert["text"]), full("c.mart"), lambda one: len(one.body) < 240)
    assert f"most likely began on {full('a.raw')}" in short.body


def test_on_thin_evidence_its_owner_is_asked_and_only_once(world, told):
    pipeline = Pipeline(world).night(THIN)
    assert told()["b"]["title"] == f"[QSS] Could {full('b.stg')} be the cause of what went wrong on {full('c.mart')}?"
    pipeline.night(THIN)
    new_process(world).score()
    assert "b" not in told()


def test_two_incidents_with_one_cause_are_one_message_to_its_owner(world, told, hooks):
    beside = {"d.beside": [not_null("x")]}
    Pipeline(world).night(beside).night(THIN | {"d.beside": [not_null("x", "failed")]})
    assert sorted(hooks.events()) == ["b suspected", "c opened", "d opened"]


def test_a_profile_that_comes_later_moves_the_cause(world, told):
    pipeline = Pipeline(world, profiled=["b.stg"])
    pipeline._profiled = ()
    pipeline.night(THIN)
    assert "d.beside" in pipeline.suspects()
    profile(world, full("b.stg"))
    assert pipeline.suspects() == {"b.int", "c.mart"}


def test_a_check_that_has_never_passed_accuses_nobody_without_evidence(world, told):
    pipeline = Pipeline(world).night({"d.beside": [not_null("x", "failed")]})
    assert (told().keys(), pipeline.suspects()) == ({"d"}, set())
    assert "No earlier pass of not_null x is known" in pipeline.why("d.beside").notices[0]


def test_of_many_that_are_equally_likely_none_is_singled_out(world, told):
    jobs = {"c.mart": [f"s{number}.t:x>amount" for number in range(4)]}
    pipeline = Pipeline(world, jobs).night(NULLS)
    assert (told().keys(), pipeline.suspects(), len(pipeline.causes())) == ({"c"}, set(), 5)


def test_the_cause_and_the_readers_of_its_column_are_suspect(world):
    pipeline = Pipeline(world, profiled=["a.raw"]).night(NULLS, FEW_NULLS)
    assert pipeline.suspects() == {"a.raw", "b.stg", "b.int", "c.mart", "d.beside", "d.reads_x"}
    assert new_process(world).listed()[full("d.reads_x")].suspect
    (shown,) = world.show(full("d.reads_x")).suspected
    assert (shown.cause, shown.columns) == (full("a.raw"), ["x"])


@pytest.mark.parametrize("terms", ["", "hold_on: [anomaly], hold_below: 100, warn_below: 100"])
def test_a_suspicion_warns_and_never_holds(world, terms):
    world.policy(f"defaults: {{{terms}}}")
    pipeline = Pipeline(world, profiled=["a.raw"])
    before = world.listed()[full("d.reads_x")]
    pipeline.night(NULLS, FEW_NULLS)
    for answer in (world.gate(full("d.reads_x")), world.gate(inputs_of=full("d.reads_x"))):
        assert (answer.decision, "suspect" in codes(answer.warnings)) == ("allow", True)
    assert "suspect" not in codes(world.gate(inputs_of=full("d.reads_y")).warnings)
    assert world.listed()[full("d.reads_x")] == before.model_copy(update={"suspect": True})


def test_what_was_built_from_a_likely_cause_is_suspect_until_it_is_rebuilt(world):
    jobs = JOBS | {"e.weekly": ["d.reads_x:x>x"]}
    pipeline = Pipeline(world, jobs, profiled=["a.raw"]).night(NULLS, FEW_NULLS)
    assert pipeline.night(skip=["d.reads_x"]).suspects() == {"d.reads_x", "e.weekly"}
    assert "was last built while" in world.show(full("d.reads_x")).suspected[0].message
    assert pipeline.night(skip=["e.weekly"]).suspects() == {"e.weekly"}
    assert pipeline.night().suspects() == set()
    (cleared,) = world.call(op.INCIDENTS, cleared=True).items
    assert world.call(op.INCIDENT, id=str(cleared.id)).why.causes[0].dataset == full("a.raw")


@pytest.mark.parametrize(
    "dismiss",
    [
        lambda world: world.call(op.OVERRIDE, id=full("c.mart"), reason="a few nulls are fine"),
        lambda world: world.retire(full("c.mart")),
        lambda world: world.policy(opting_out("c")),
    ],
    ids=["overridden", "retired", "opted out"],
)
def test_a_failure_that_no_longer_counts_leaves_no_suspects(world, dismiss):
    pipeline = Pipeline(world, profiled=["a.raw"]).night(NULLS, FEW_NULLS)
    dismiss(world)
    assert pipeline.suspects() == set()


@pytest.mark.parametrize("after", ["1h", "3d"])
def test_a_cause_that_is_renamed_stays_suspect_and_nobody_is_told_again(world, told, hooks, after):
    pipeline = Pipeline(world, profiled=["a.raw"]).night(NULLS, FEW_NULLS)
    told()
    world.wait(after)
    world.ingest(event([], [changed("a.new", "RENAME", "a.raw")]) | {"eventTime": world.now.isoformat()})
    assert pipeline.suspects() >= {"a.new", "d.reads_x"}
    assert set(hooks.events()) <= {"c reminded"}


def test_a_reminder_tells_nothing_of_a_domain_that_has_opted_out_since(world, told, hooks):
    Pipeline(world, profiled=["a.raw"]).night(NULLS, FEW_NULLS)
    told()
    world.wait("2d")
    world.policy(f"defaults: {{notify: [{hooks.route()}]}}\n{opting_out('a')}")
    world.score()
    reminder = told()["c"]
    assert ("has opted out" in reminder["text"], "was null" in str(reminder)) == (True, False)


def test_a_cause_that_comes_and_goes_is_told_once(world, told, hooks):
    Pipeline(world).night(NULLS)
    for _ in range(2):
        world.result(full("b.stg"), [not_null("x", "failed", gating=False, severity="warning")])
        world.score()
        world.retire(full("b.stg"))
        world.score()
    events = hooks.events()
    assert (events.count("c explained"), events.count("b suspected")) == (1, 1)


def test_a_failure_that_comes_later_above_a_cleared_table_moves_the_cause(world, told):
    pipeline = Pipeline(world).night({"a.raw": [check("row_count", "x")]}).night(NULLS | {"b.stg": [not_null("x")]})
    assert "d.reads_y" not in pipeline.suspects()
    world.result(full("a.raw"), [check("row_count", "x", "failed", gating=False, severity="warning")])
    world.score()
    assert world.call(op.INCIDENT, id=full("c.mart")).likely_cause == full("a.raw")


def test_an_owner_is_not_asked_again_when_the_incident_that_asked_clears(world, told, hooks):
    Pipeline(world).night({"d.beside": [not_null("x")]}).night(THIN | {"d.beside": [not_null("x", "failed")]})
    told()
    world.result(full("c.mart"), mart())
    world.score()
    assert "b suspected" not in hooks.events()


def test_a_failure_that_worsens_as_its_cause_is_found_is_listed_once(world, told):
    Pipeline(world).night(THIN)
    told()
    world.result(full("b.stg"), [not_null("x", "failed", gating=False, severity="warning")])
    world.result(full("c.mart"), mart("failed", "failed"))
    world.score()
    text = told()["c"]["text"]
    assert (text.count("- failed: not_null amount"), "most likely began on" in text) == (1, True)


def test_suspects_outlast_a_restart_from_the_saved_mesh(world, monkeypatch):
    monkeypatch.setattr(saving, "SMALLEST", 0)
    monkeypatch.setattr(saving, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(saving, "is_due", lambda *_: True)
    assert "d.reads_x" in Pipeline(world, profiled=["a.raw"]).night(NULLS, FEW_NULLS).suspects()
    monkeypatch.delattr(core, "build_snapshot")
    assert new_process(world).listed() == world.listed()
