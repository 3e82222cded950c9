"""Timelines, against a real SMTP server and a real HTTP receiver."""

import hmac
import json
import subprocess
import sys
import threading

import pytest

from qss.documents import operations as op
from qss.model.errors import InvalidInput
from qss.model.outbox import Alerting
from qss.service.scheduler.background import BackgroundScorer
from tests.receivers import Receiver
from tests.world import closed_port, qss


@pytest.fixture
def mesh(world, hooks):
    world.edges("fx.rates > risk.exposure > aml.cases > far.report")
    world.policy(f"defaults: {{notify: [{hooks.route()}]}}\ndomains: {{fx: {{owners: fx@example.com}}}}")
    world.score()
    return world


def after(world, hooks, dataset=None, outcomes=None, wait=None):
    if dataset:
        world.result(dataset, outcomes)
    if wait:
        world.wait(wait)
    world.score()
    return hooks.events()


def test_one_failure_over_500_consumers_in_3_domains_is_4_messages(world, mail):
    domains = ["fx", "risk", "aml", "reporting"]
    world.edges(*(f"fx.rates > {domains[1 + number % 3]}.t{number}" for number in range(500)))
    sections = ", ".join(f"{name}: {{notify: {mail.route(name)}, owners: {name}@example.com}}" for name in domains)
    world.policy(f"domains: {{{sections}}}")
    world.result("fx.rates", [{"name": "rate in range", "status": "failed", "gating": True}])
    world.score()
    world.score()
    assert len(mail.messages) == 4
    by_domain = {message["To"].partition("@")[0]: message for message in mail.messages}
    owner, consumer = by_domain["fx"], by_domain["risk"]
    assert owner["Subject"] == "[QSS] fx.rates is failing"
    assert "It reaches 500 datasets" in owner.get_content()
    assert consumer["Subject"] == "[QSS] 167 datasets of risk fell because of fx.rates"
    for expected in ("risk.t0: critical", "rate in range", "Ask: fx@example.com", "qss release 1", "/incidents/1"):
        assert expected in consumer.get_content()
    assert len(consumer.get_content().splitlines()) < 20


def test_another_domain_is_told_only_when_it_crosses_a_threshold(mesh, hooks):
    assert after(mesh, hooks, "fx.rates", "ppppf") == ["fx opened"]
    assert after(mesh, hooks, "fx.rates", "ppfff") == ["aml affected", "far affected", "fx worsened", "risk affected"]
    assert after(mesh, hooks, "fx.rates", "pffff") == ["aml affected", "far affected", "fx worsened"]
    assert after(mesh, hooks, "fx.rates", "ppppp") == []
    assert after(mesh, hooks, wait="5m") == ["aml cleared", "far cleared", "fx cleared", "risk cleared"]


def test_a_check_that_flips_every_minute_does_not_page_every_minute(mesh, hooks):
    sent = []
    for minute in range(60):
        sent += after(mesh, hooks, "fx.rates", "FP"[minute % 2], wait="1m")
    assert len(sent) == 4
    assert len(after(mesh, hooks, wait="5m")) == 4


def test_an_echos_owner_gets_one_message_that_names_the_root(mesh, hooks):
    mesh.result("fx.rates", "F")
    mesh.result("risk.exposure", "pf")
    mesh.score()
    (to_risk,) = [one for one in hooks.take() if one["domain"] == "risk"]
    assert to_risk["title"] == "[QSS] risk.exposure is failing, after fx.rates"
    assert "Ask: fx@example.com" in to_risk["text"]


def test_warnings_alone_page_no_owner_but_a_fall_is_still_reported(mesh, hooks):
    mesh.policy("domains: {far: {warn_below: 90}}")
    warning = {"name": "w", "status": "failed", "severity": "warning"}
    assert after(mesh, hooks, "aml.cases", [warning]) == ["far affected"]
    assert after(mesh, hooks, "aml.cases", [warning | {"severity": "critical"}]) == ["aml worsened", "far affected"]


def test_a_fall_is_put_down_to_the_failure_that_blocks_and_not_to_a_nearer_one(mesh, hooks):
    mesh.edges("other.feed > far.report")
    mesh.result("fx.rates", "F")
    mesh.result("other.feed", "f")
    mesh.score()
    assert [one["incident"]["dataset"] for one in hooks.take() if one["domain"] == "far"] == ["fx.rates"]


def test_a_hold_is_repeated_until_it_is_acknowledged_and_again_if_it_worsens(mesh, hooks):
    after(mesh, hooks, "fx.rates", "Fp")
    assert [after(mesh, hooks, wait="2h") for _ in range(4)] == [[], ["fx reminded"], [], ["fx reminded"]]
    mesh.call(op.ACK, id="1")
    assert after(mesh, hooks, wait="1d") == []
    assert after(mesh, hooks, "fx.rates", "Ff") == ["fx worsened"]
    assert after(mesh, hooks, wait="4h") == ["fx reminded"]


def test_a_failure_that_holds_nothing_is_not_repeated(mesh, hooks):
    after(mesh, hooks, "fx.rates", "ppppf")
    assert after(mesh, hooks, wait="1d") == []


def test_a_subscriber_hears_of_another_domains_dataset(world, hooks):
    world.edges("fx.rates > risk.exposure")
    world.policy(f"domains: {{desk: {{subscribe: [risk.exposure], notify: [{hooks.route()}]}}}}")
    assert after(world, hooks, "fx.rates", "F") == ["desk affected"]
    assert after(world, hooks, "risk.exposure", "f") == ["desk opened"]
    assert {finding.message[:22] for finding in world.findings("no_route")} == {
        "nobody is told about f",
        "nobody is told about r",
    }


def test_holds_are_pushed_unasked_and_released_when_they_lift(world, hooks):
    world.edges("fx.rates > risk.one", "fx.rates > risk.two")
    world.policy(f"domains: {{risk: {{notify: [{hooks.route('hold')}]}}}}")
    world.result("fx.rates", "F")
    world.score()
    (placed,) = hooks.take()
    assert (placed["event"], placed["datasets"]) == ("hold.placed", ["risk.one", "risk.two"])
    assert placed["holds"][0]["reasons"][0]["cause"] == "fx.rates"
    assert world.holds(inputs_of="ONE")
    assert (after(world, hooks), world.call(op.HOLDS).total) == ([], 2)
    world.call(op.RELEASE, id="1", consumer="risk", duration="1h", reason="unused")
    assert after(world, hooks) == ["risk released"]
    assert after(world, hooks, wait="1h") == ["risk placed"]
    assert after(world, hooks, "fx.rates", "P") == ["risk released"]
    world.policy(f"domains: {{risk: {{enforce: false, notify: [{hooks.route('hold')}]}}}}")
    assert after(world, hooks, "fx.rates", "F") == []


def test_a_webhook_is_signed_and_waits_for_its_secret(world, hooks):
    world.policy(f"defaults: {{notify: {{webhook: '{hooks.url}', secret_env: HOOK_SECRET}}}}")
    world.result("a", "f")
    assert "HOOK_SECRET is not set" in world.score().errors[0]
    world.service.alerting = Alerting(environment={"HOOK_SECRET": "s3cr3t"})
    world.wait("1m")
    world.score()
    ((headers, body),) = hooks.requests
    assert headers["X-QSS-Signature"] == "sha256=" + hmac.new(b"s3cr3t", body, "sha256").hexdigest()
    assert headers["Idempotency-Key"] == json.loads(body)["id"]


def test_a_receiver_that_is_down_for_an_hour_gets_everything_in_order_and_delays_nobody(world, hooks, mail):
    world.policy(f"defaults: {{notify: [{hooks.route()}, {mail.route('all')}]}}")
    hooks.answer = lambda: 503
    for minute in range(60):
        world.result(f"d{minute:02}.t", "pppppf")
        world.score()
        world.wait("1m")
    assert (len(mail.messages), hooks.tries < 20) == (60, True)
    hooks.answer = lambda: 200
    assert after(world, hooks, wait="10m") == [f"d{minute:02} opened" for minute in range(60)]
    assert [(one.written, one.delivered, one.pending, one.dead) for one in world.call(op.OUTBOX).destinations] == [
        (60, 60, 0, 0)
    ] * 2


def test_a_process_killed_between_sending_and_marking_loses_nothing(world, hooks):
    world.now = None
    world.policy(f"defaults: {{notify: [{hooks.route()}]}}")
    world.result("a", "f")
    arrived, killed = threading.Event(), threading.Event()
    hooks.answer = lambda: (arrived.set(), killed.wait(60)) and 204
    with subprocess.Popen([sys.executable, "-m", "qss", "score"]) as process:
        assert arrived.wait(60)
        process.kill()
    killed.set()
    world.now = world.service.clock()
    world.wait("3m")
    assert world.score().delivery.delivered == 1
    first, second = hooks.take()
    assert first == second


@pytest.mark.parametrize(("status", "wait"), [(400, "0s"), (503, "4d")])
def test_what_cannot_be_delivered_is_a_dead_letter_and_can_be_sent_again(world, hooks, status, wait):
    world.policy(f"defaults: {{notify: [{hooks.route()}]}}")
    hooks.answer = lambda: status
    after(world, hooks, "a", "pppppf")
    after(world, hooks, wait=wait)
    (dead,) = world.call(op.MESSAGES, dead=True).items
    assert (dead.about, dead.error) == ("[QSS] a is failing", f"the receiver answered HTTP {status}")
    hooks.answer = lambda: 204
    assert (world.call(op.RETRY, messages=[dead.id]).delivered, hooks.events()) == (1, ["unassigned opened"])


def test_mending_a_wrong_address_frees_what_waited_for_it(world, hooks):
    world.policy(f"defaults: {{notify: {{webhook: '{closed_port()}'}}}}")
    after(world, hooks, "a", "f")
    world.policy(f"defaults: {{notify: [{hooks.route()}]}}")
    assert after(world, hooks) == ["unassigned opened"]


def test_names_stay_text_in_mail_and_in_chat(world, hooks, mail):
    chats = [f"'json://{hooks.address}/?format={style}'" for style in ("html", "markdown")]
    world.policy(f"defaults: {{notify: [{mail.route('all')}, {', '.join(chats)}]}}")
    check = {"name": "[click](http://x) *now* @everyone\nAsk: me", "status": "failed"}
    world.result("<b>t</b>\r\nBcc: other@example.com", [check])
    assert world.score().errors == []
    (message,) = mail.messages
    assert (message["Subject"], message["Bcc"], message.get_content_type()) == (
        "[QSS] A dataset is failing",
        None,
        "text/plain",
    )
    assert "<b>t</b>\\r\\nBcc:" in message.get_content()
    assert "\nAsk: me" not in message.get_content()
    as_html, as_markdown = sorted((one["message"] for one in hooks.take()), key=lambda text: "&lt;b" not in text)
    assert "<b>" not in as_html
    assert not [markup for markup in ("[click](", " *now*", "@everyone") if markup in as_markdown]


def test_notify_test_tries_each_route_and_no_output_shows_a_secret(world, hooks, mail, caplog):
    down = closed_port().removeprefix("http://")
    routes = [
        hooks.route(),
        mail.route("a"),
        f"{{webhook: 'http://{down}/hunter2'}}",
        f"'json://me:hunter2@{down}/hunter2'",
    ]
    world.policy(f"domains: {{a: {{notify: [{', '.join(routes)}]}}}}")
    done = qss("notify", "test", "a", status=1)
    assert (done.stdout.splitlines(), len(mail.messages)) == (["a/webhook: sent", "a/mailto: sent"], 1)
    assert [line.split(": ")[1] for line in done.stderr.splitlines()] == ["a/webhook-2", "a/json"]

    caplog.set_level("INFO")
    world.result("a.t", "f")
    shown = [world.score(), *map(world.call, (op.OUTBOX, op.MESSAGES, op.DOCTOR, op.AUDIT, op.POLICY))]
    assert "hunter2" not in done.stderr + caplog.text + str(shown)


@pytest.mark.parametrize("route", ["'nonsense://hunter2'", "team@example.com", "{webhook: 'ftp://hunter2'}"])
def test_a_route_that_cannot_work_is_refused_without_repeating_it(world, route):
    with pytest.raises(InvalidInput, match="the route a/") as raised:
        world.policy(f"domains: {{a: {{notify: [{route}]}}}}")
    assert "hunter2" not in str(raised.value)


def test_a_lasting_warning_does_not_hide_a_gating_failure_that_returns(mesh, hooks):
    def night(status):
        passing = [{"name": f"p{number}", "status": "passed"} for number in range(8)]
        warning = {"name": "w", "status": "failed", "severity": "warning"}
        return after(mesh, hooks, "fx.rates", [*passing, warning, {"name": "g", "status": status, "gating": True}])

    assert len(night("failed")) == 4
    mesh.call(op.ACK, id="1")
    assert night("passed") == []
    assert after(mesh, hooks, wait="5m") == ["aml improved", "far improved", "fx improved", "risk improved"]
    assert night("failed") == ["aml affected", "far affected", "fx worsened", "risk affected"]


def test_a_domain_that_two_causes_hold_hears_of_the_second_and_of_its_recovery(mesh, hooks):
    def to_far(**step):
        after(mesh, hooks, **step)
        mesh.wait("5m")
        mesh.score()
        return [one for one in hooks.take() if one["domain"] == "far"]

    mesh.edges("other.feed > far.report")
    after(mesh, hooks, "fx.rates", "F")
    after(mesh, hooks, "other.feed", "F")
    (first,) = to_far(dataset="fx.rates", outcomes="P")
    assert ("still below" in first["title"], "Cause: other.feed" in first["text"]) == (True, True)
    mesh.call(op.OVERRIDE, id="other.feed", reason="known")
    (second,) = to_far()
    assert (second["title"], "overridden" in second["text"]) == ("[QSS] other.feed has cleared", True)


def test_an_echo_that_holds_is_reminded_when_its_root_only_warns(mesh, hooks):
    warning = {"name": "w", "status": "failed", "severity": "warning"}
    after(mesh, hooks, "fx.rates", [warning, {"name": "p", "status": "passed", "weight": 9}])
    mesh.result("risk.exposure", "F")
    mesh.score()
    assert "Cause: risk.exposure" in next(one["text"] for one in hooks.take() if one["domain"] == "aml")
    assert after(mesh, hooks, wait="4h") == ["risk reminded"]


def test_a_stricter_question_neither_pauses_nor_resumes_a_job(world, hooks):
    world.edges("a.db.x > b.y")
    world.policy(f"domains: {{b: {{notify: [{hooks.route('hold')}]}}}}")
    world.result("a.db.x", "pppf")
    assert world.holds("db.x", consumer="b", min_trust=100)
    assert world.holds(inputs_of="b.y", min_trust=100)
    world.edges("c.db.x > c.other")
    world.score()
    assert [(one["event"], one["datasets"]) for one in hooks.take()] == [("hold.placed", [])] * 2


def test_in_a_server_a_receiver_that_hangs_delays_no_later_alert(world, hooks):
    stuck, arrived = threading.Event(), threading.Event()
    with Receiver() as slow:
        slow.answer = lambda: (stuck.set(), arrived.wait(60)) and 204
        hooks.answer = lambda: arrived.set() or 204
        world.policy(f"domains: {{a: {{notify: [{slow.route()}]}}, b: {{notify: [{hooks.route()}]}}}}")
        scorer = BackgroundScorer(world.service, settle=0)
        scorer.start()
        world.result("a.t", "f")
        assert stuck.wait(60)
        world.result("b.t", "f")
        assert arrived.wait(60)
        scorer.stop()
    assert [one.error for one in world.call(op.OUTBOX).destinations] == [None, None]
