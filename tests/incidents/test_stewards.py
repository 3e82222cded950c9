import pytest
from sqlalchemy.exc import IntegrityError

from qss.documents import operations as op
from qss.model.errors import InvalidInput, NotFound
from tests.world import codes, qss, qss_json


@pytest.fixture
def broken(world):
    world.edges("fx.rates > risk.exposure > reporting.return", "risk.exposure > aml.cases")
    world.result("fx.rates", "Fpfp")
    world.result("risk.exposure", "p")
    return world


def override(world, dataset="fx.rates", **terms):
    return world.call(op.OVERRIDE, id=dataset, reason="known", **terms)


def release(world, consumer="reporting"):
    return world.call(op.RELEASE, id="fx.rates", consumer=consumer, duration="4h", reason="unused")


def test_an_override_counts_in_the_own_score_and_leaves_cqs_as_measured(broken):
    override(broken, checks=["c0"])
    rates = broken.show("fx.rates")
    assert (rates.cqs, rates.own_score, rates.trust_score, rates.blocked) == (50, 75, 75, False)
    assert [(check.name, check.status) for check in rates.checks if check.overridden] == [("c0", "failed")]
    assert (broken.holds(inputs_of="reporting.return"), codes(broken.gate("fx.rates").warnings)[-1]) == (
        False,
        "overridden",
    )
    assert broken.timeline("fx.rates") == ["opened", "overridden"]


def test_an_override_ends_with_the_result_that_it_was_given_for(broken):
    override(broken)
    broken.result("fx.rates", "ssss")
    assert not broken.holds("risk.exposure")
    broken.result("fx.rates", "Fpfp")
    assert (broken.holds("risk.exposure"), broken.call(op.DECISIONS).items) == (True, [])


def test_with_an_expiry_it_covers_retries_until_then_and_no_other_check(broken):
    override(broken, duration="2h")
    broken.result("fx.rates", "Fpfp")
    assert not broken.holds("risk.exposure")
    broken.result("fx.rates", "FFfp")
    assert broken.gate("risk.exposure").reasons[0].checks == ["c1"]
    broken.result("fx.rates", "Fpfp")
    broken.wait("2h")
    assert broken.holds("risk.exposure")


def test_an_override_covers_the_partitions_that_fail_and_no_later_one(world):
    for day in ("mon", "tue"):
        world.result("a", "F", partition=day)
    override(world, "a")
    assert not world.holds("a")
    world.result("a", "F", partition="wed")
    assert world.holds("a")


def test_only_what_fails_can_be_overridden(broken):
    with pytest.raises(NotFound, match="these fail: c0, c2"):
        override(broken, checks=["c1"])
    with pytest.raises(InvalidInput, match=r"no check of risk\.exposure fails"):
        override(broken, "risk.exposure")


def test_a_rejection_keeps_the_hold_ends_overrides_and_tells_the_producer(broken, hooks):
    broken.policy(f"domains: {{fx: {{notify: [{hooks.route()}]}}}}")
    override(broken, duration="1d")
    broken.call(op.REJECT, id="fx.rates", reason="rates are inverted")
    broken.score()
    opened, rejected = hooks.take()
    assert (opened["event"], rejected["event"], broken.holds("risk.exposure")) == (
        "incident.opened",
        "incident.rejected",
        True,
    )
    assert "send a new batch" in rejected["title"]
    assert "rates are inverted" in rejected["text"]


def test_a_release_frees_one_consumer_until_its_expiry_and_changes_no_score(broken):
    before = broken.trust()
    release(broken)
    answer = broken.gate(inputs_of="reporting.return")
    assert (answer.decision, codes(answer.warnings), broken.trust()) == ("allow", ["released"], before)
    assert broken.holds(inputs_of="aml.cases")
    assert broken.holds("risk.exposure")
    broken.result("fx.rates", "Fppp")
    assert not broken.holds("risk.exposure", consumer="reporting")
    broken.wait("4h")
    assert broken.holds(inputs_of="reporting.return")


def test_a_release_covers_the_echoes_of_that_moment(broken):
    broken.result("risk.exposure", "Fp")
    release(broken)
    assert not broken.holds(inputs_of="reporting.return")


@pytest.mark.parametrize(
    ("dataset", "outcomes", "fields"),
    [("risk.exposure", "F", {}), ("fx.rates", "FFfp", {}), ("fx.rates", "Fpfp", {"partition": "new"})],
    ids=["a later echo", "another check", "another partition"],
)
def test_a_different_failure_holds_again(broken, dataset, outcomes, fields):
    release(broken)
    broken.result(dataset, outcomes, **fields)
    assert broken.holds(inputs_of="reporting.return")


def test_a_release_ends_with_its_incident(broken):
    release(broken)
    broken.result("fx.rates", "Pppp")
    broken.score()
    broken.wait("5m")
    broken.score()
    broken.result("fx.rates", "Fpfp")
    assert broken.holds(inputs_of="reporting.return")


@pytest.mark.parametrize("decide", [override, release])
def test_a_decision_can_be_revoked_once(broken, decide):
    number = decide(broken).id
    assert not broken.holds(inputs_of="reporting.return")
    broken.call(op.REVOKE, id=number, reason="a mistake")
    assert (broken.holds(inputs_of="reporting.return"), broken.timeline("fx.rates")[-1]) == (True, "revoked")
    with pytest.raises(InvalidInput, match="was revoked"):
        broken.call(op.REVOKE, id=number)


def test_a_checks_history_shows_each_batch_with_its_stage_counts_and_decision(world):
    def batch(status, stage):
        check = {"name": "total", "status": status, "rows_checked": 9, "rows_failed": 2 * (status == "failed")}
        world.result("a", [check, {"name": "other", "status": "passed"}], stage=stage, run_by="etl")

    batch("passed", "pre_stage")
    batch("failed", "post_stage")
    override(world, "a")
    batch("failed", "pre_stage")
    results = world.call(op.HISTORY, id="a", check="total").items
    assert [(r.stage, r.run_by, c.status, c.override, c.rows_failed) for r in results for c in r.checks] == [
        ("pre_stage", "etl", "failed", None, 2),
        ("post_stage", "etl", "failed", 1, 2),
        ("pre_stage", "etl", "passed", None, 0),
    ]
    assert "override 1" in qss("history", "a", "--check", "total").stdout


def test_the_audit_log_holds_every_decision_and_cannot_be_changed(broken):
    broken.policy("defaults: {hold_below: 50}")
    broken.call(op.ACK, id="fx.rates")
    release(broken)
    broken.call(op.REVOKE, id=override(broken).id)
    broken.call(op.CREATE_TOKEN, name="ci", role="reader")
    broken.call(op.REVOKE_TOKEN, id="ci")
    broken.retire("fx.rates", reason="gone")
    assert [entry.action for entry in reversed(broken.call(op.AUDIT).items)] == [
        *("policy.apply", "ack", "release", "override", "revoke", "token.create", "token.revoke", "retire")
    ]
    for statement in ("DELETE FROM audit", "UPDATE audit SET actor = 'nobody'"):
        with pytest.raises(IntegrityError, match="append-only"), broken.service.store.write() as db:
            db.exec_driver_sql(statement)


def test_a_steward_unblocks_in_one_command_on_the_record(broken, server, monkeypatch):
    token = qss("token", "create", "reporting-steward", "--role", "steward", "--domain", "reporting").stdout
    assert "a token is needed" in qss("gate", "fx.rates", "--on-error", "allow", status=1).stderr
    monkeypatch.setenv("QSS_TOKEN", token)
    qss("score")
    assert "qss release 1 --consumer" in qss("gate", "--inputs-of", "reporting.return", status=3).stdout
    assert "belongs to the domain fx" in qss("override", "fx.rates", "--reason", "mine", status=1).stderr
    qss("release", "1", "--consumer", "reporting", "--for", "1h", status=2)
    assert "Decision 1" in qss("release", "1", "--consumer", "reporting", "--for", "1h", "--reason", "no yen").stdout
    assert qss_json("holds") == []
    qss("gate", "--inputs-of", "reporting.return")
    for command in (["audit"], ["decisions"], ["incidents", "1"]):
        assert "reporting-steward  " in (printed := qss(*command).stdout)
        assert "no yen" in printed
    assert "fx.rates" in qss("incidents").stdout
    qss("revoke", "1")
    qss("gate", "--inputs-of", "reporting.return", status=3)


def test_a_release_outlasts_the_root_while_an_echo_that_it_covers_still_fails(broken):
    broken.result("risk.exposure", "F")
    release(broken)
    broken.result("fx.rates", "Pppp")
    for _ in range(2):
        broken.score()
        broken.wait("5m")
    assert (list(broken.incidents()), broken.holds(inputs_of="reporting.return")) == (["risk.exposure"], False)


def test_a_producer_cannot_release_those_who_do_not_name_themselves(broken):
    release(broken, consumer="fx")
    assert broken.holds("fx.rates")


def test_revoking_an_old_acknowledgement_leaves_the_newer_one(broken):
    old, _ = (broken.call(op.ACK, id="fx.rates", reason=why).id for why in ("looking", "found it"))
    broken.call(op.REVOKE, id=old)
    assert (broken.call(op.INCIDENT, id="1").state, broken.call(op.DECISIONS).total) == ("acknowledged", 1)


def test_a_release_does_not_cover_the_same_failure_in_a_later_incident(world):
    world.policy("defaults: {clear_after: 0s}")
    world.edges("a.src > b.out")
    world.result("a.src", "F")
    world.call(op.RELEASE, id="a.src", consumer="B", duration="30d", reason="why")
    assert not world.holds(inputs_of="b.out")
    for outcome in "PF":
        world.result("a.src", outcome)
        world.score()
    assert world.holds(inputs_of="b.out")
