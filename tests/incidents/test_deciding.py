"""A decision is made once, on what the steward saw, and its effect is on the record at once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from qss.documents import operations as op
from qss.model.errors import InvalidInput
from qss.model.outbox import Alerting
from tests.world import new_process, qss

RELEASE = {"consumer": "aml", "duration": "4h", "reason": "unused"}
DECISIONS = [
    (op.ACK, {}),
    (op.OVERRIDE, {"reason": "fine"}),
    (op.OVERRIDE, {"reason": "fine", "duration": "1h"}),
    (op.REJECT, {"reason": "bad"}),
    (op.RELEASE, RELEASE),
]


@pytest.fixture
def broken(world):
    world.edges("fx.rates > risk.exposure > aml.cases", "risk.exposure > reporting.return")
    world.result("fx.rates", "Fp")
    world.score()
    for job in ("aml.cases", "reporting.return"):
        world.gate(inputs_of=job)
    return world


def held(world, **query):
    return sorted(hold.consumer for hold in world.call(op.HOLDS, **query).items)


def looked(world):
    view = world.call(op.INCIDENT, id="1")
    return {"seen": view.evidence, "seen_events": len(view.timeline)}


def test_a_release_on_an_echo_covers_its_root_and_is_listed_on_both(broken):
    broken.result("risk.exposure", "F")
    broken.score()
    broken.call(op.RELEASE, id="2", seen=broken.call(op.INCIDENT, id="2").group_evidence, **RELEASE)
    assert (held(broken), broken.holds(inputs_of="aml.cases")) == (["reporting"], False)
    assert [broken.call(op.DECISIONS, incident=number).total for number in "12"] == [1, 1]


@pytest.mark.parametrize(("operation", "terms"), DECISIONS)
def test_the_same_request_twice_at_once_is_one_decision(broken, operation, terms):
    with ThreadPoolExecutor() as pool:
        both = [*pool.map(lambda one: one.call(operation, id="fx.rates", **terms), [broken, new_process(broken)])]
    assert sorted((one.id, one.repeated) for one in both) == [(1, False), (1, True)]
    assert (len(broken.timeline("1")), broken.call(op.AUDIT).total) == (2, 1)


def test_a_release_with_other_terms_or_given_later_or_after_a_revocation_is_new(broken):
    def release(**terms):
        return broken.call(op.RELEASE, id="1", **RELEASE | terms).id

    assert [release(), release(consumer="reporting"), release(), release(duration="1h")] == [1, 2, 1, 3]
    broken.wait("1m")
    assert release(duration="1h") == 4
    assert [broken.call(op.REVOKE, id="4").repeated for _ in range(2)] == [False, True]
    assert release(duration="1h") == 5


@pytest.mark.parametrize(("operation", "terms"), [DECISIONS[1], DECISIONS[2], DECISIONS[4]])
def test_the_same_request_after_a_revocation_or_a_new_failure_is_new(broken, operation, terms):
    def decide():
        assert broken.holds(inputs_of="aml.cases")
        decision = broken.call(operation, id="fx.rates", **terms)
        assert not broken.holds(inputs_of="aml.cases")
        return decision.id

    broken.call(op.REVOKE, id=str(decide()))
    assert decide() == 2
    broken.result("fx.rates", "FF")
    assert decide() == 3


def test_a_rejection_after_an_override_is_no_repeat(broken):
    for operation in (op.REJECT, op.OVERRIDE, op.REJECT):
        last = broken.call(operation, id="fx.rates", reason="why")
    assert (last.id, held(broken)) == (3, ["aml", "reporting"])


@pytest.mark.parametrize(("operation", "terms"), [DECISIONS[1], DECISIONS[4]])
def test_revoking_lists_the_hold_again_though_the_job_has_not_asked(broken, operation, terms):
    broken.call(operation, id="fx.rates", **terms)
    assert "aml" not in held(broken)
    broken.wait("2m")
    broken.score()
    broken.call(op.REVOKE, id="1")
    assert held(broken) == ["aml", "reporting"]
    broken.score()
    assert held(broken, incident=1) == ["aml", "reporting"]


@pytest.mark.parametrize("order", ["123", "321", "213"])
def test_revoking_the_last_of_overlapping_releases_lists_the_hold_again(broken, order):
    for duration in ("4h", "8h", "12h"):
        broken.call(op.RELEASE, id="1", **RELEASE | {"duration": duration})
        broken.wait("1h")
    for number in order:
        assert "aml" not in held(broken)
        broken.call(op.REVOKE, id=number)
    assert held(broken) == ["aml", "reporting"]


def test_revoking_lists_no_hold_of_an_earlier_incident(broken):
    broken.call(op.OVERRIDE, id="fx.rates", reason="fine")
    broken.result("fx.rates", "Pp")
    broken.score()
    broken.wait("90d")
    broken.result("fx.rates", "Fp")
    broken.score()
    broken.gate(inputs_of="aml.cases")
    broken.call(op.REVOKE, id=str(broken.call(op.OVERRIDE, id="fx.rates", reason="a slip").id))
    assert held(broken) == ["aml"]


def test_revoking_places_no_hold_once_the_data_is_good(broken):
    broken.call(op.RELEASE, id="1", **RELEASE)
    broken.result("fx.rates", "Pp")
    broken.call(op.REVOKE, id="1")
    assert held(broken) == []


def test_an_acknowledgement_is_refused_if_it_has_worsened_and_not_for_a_rerun(broken):
    before = looked(broken)
    broken.result("fx.rates", "Ff")
    with pytest.raises(InvalidInput, match=r"it worsened at .* \(own score 0.00; failing: c1, c0\)"):
        broken.call(op.ACK, id="1", **before)
    with pytest.raises(InvalidInput, match="it is c0 and c1"):
        broken.call(op.ACK, id="1", seen=before["seen"])
    broken.score()
    before = looked(broken)
    broken.result("fx.rates", "Ff")
    assert broken.call(op.ACK, id="1", **before).id == 1


def test_a_rejection_says_who_is_told(broken, hooks, mail):
    def reject(reason):
        return broken.call(op.REJECT, id="fx.rates", reason=reason).told

    assert "Nobody was told: fx has no route" in qss("reject", "fx.rates", "--reason", "first").stdout
    broken.now = None  # the command ran by the real clock
    broken.policy(f"domains: {{fx: {{notify: {{webhook: '{hooks.url}', events: hold}}}}}}")
    assert reject("a route that takes no incidents") == []
    broken.policy("domains: {fx: {owners: ann@example.com}}")
    assert reject("no mail server") == []
    broken.service.alerting = Alerting(mail_url=mail.url)
    assert [reject("inverted"), reject("inverted")] == [["ann@example.com"], None]
    broken.score()
    assert [one["Subject"] for one in mail.take()] == ["[QSS] fx.rates was rejected: send a new batch"]
    broken.policy(f"domains: {{fx: {{notify: [{hooks.route()}]}}}}")
    assert reject("still inverted") == ["fx/webhook"]


def test_an_incident_lists_its_own_holds_and_not_those_of_another(broken):
    for number in range(2, 13):  # so that one's number begins with the other's
        broken.result(f"other.t{number:02}", "F")
    broken.score()
    broken.gate("other.t12", consumer="aml")
    view = broken.call(op.INCIDENT, id="1")
    assert ([hold.datasets for hold in view.holds], view.hold_count) == ([["reporting.return"], ["aml.cases"]], 2)
    assert (held(broken, incident=12), held(broken, consumer="AML")) == (["aml"], ["aml", "aml"])


@pytest.mark.parametrize("few", [0, 50], ids=["by arrays", "job by job"])
def test_a_released_domain_counts_as_held_only_for_another_failure(broken, monkeypatch, few):
    monkeypatch.setattr("qss.gate.jobs.FEW_JOBS", few)
    broken.call(op.RELEASE, id="1", **RELEASE)
    assert broken.call(op.INCIDENT, id="1").held.by_domain == {"reporting": 1, "risk": 1}
    broken.result("risk.exposure", "F")
    broken.score()
    assert broken.call(op.INCIDENT, id="1").held.by_domain == {"aml": 1, "reporting": 1, "risk": 1}


def test_a_job_that_only_another_incident_holds_is_not_counted_after_a_release(broken):
    broken.edges("sales.orders > aml.cases")
    broken.result("sales.orders", "F")
    broken.call(op.RELEASE, id="1", **RELEASE)
    assert ["aml" in broken.call(op.INCIDENT, id=number).held.by_domain for number in "12"] == [False, True]


def test_a_root_that_is_clearing_says_until_when_and_what_its_echo_holds(broken):
    broken.result("risk.exposure", "F")
    broken.score()
    broken.result("fx.rates", "Pp")
    broken.score()
    view = broken.call(op.INCIDENT, id="1")
    assert (view.state, (view.clears_at - broken.now).seconds, view.open_echoes) == ("clearing", 300, 1)
    assert view.held.by_domain == {"aml": 1, "reporting": 1}


def test_recovery_warns_where_no_build_is_reported_also_after_the_repair(broken):
    warning = "Rebuilds cannot be seen for 3 datasets"
    assert warning in broken.call(op.RECOVERY, id="1").warning
    broken.result("fx.rates", "Pp")
    broken.score()
    assert f"Warning: {warning}" in qss("recovery", "1").stdout
