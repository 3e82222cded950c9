"""Limits, refusals and retries, through apprise's own plugins to receivers on loopback."""

import logging
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import pytest
from aiosmtpd.smtp import SMTP
from requests.adapters import HTTPAdapter

from qss.alerts.apprise_log import private_log
from qss.alerts.services import notify
from qss.alerts.shortening import Wording, shortened
from qss.documents import operations as op
from qss.documents.stewardship import Named
from qss.service.scheduler.alerts import try_routes
from tests.alerts.chat import SERVICES, Chat, discord, slack, telegram

LINK = "http://127.0.0.1:8000/ui/incidents/1"
ALERT = f"""\
risk.exposure is failing.
- failed: total in range
- failed: id is unique
Its own score is 50.00.

7 datasets fell below a threshold:
- risk.a: critical, trust 0.00
- risk.b: critical, trust 0.00
- and 5 more

Cause: fx.rates, in fx.
- failed: rate in range
- failed: day is complete
Ask: fx@example.com
Cause: other.feed, in other.
- failed: is fresh
Ask: other@example.com

On it? qss ack 2

{LINK}"""


@pytest.fixture
def chat(monkeypatch):
    """A receiver that stands in for every service. No request can go anywhere else."""
    with Chat() as chat:
        url, send = f"http://{chat.address}/", HTTPAdapter.send
        plugins = {name: import_module(f"apprise.plugins.{name}") for name in ("slack", "discord", "telegram")}
        monkeypatch.setattr(plugins["slack"].NotifySlack, "webhook_url", url)
        monkeypatch.setattr(plugins["slack"].NotifySlack, "api_url", url + "{}")
        monkeypatch.setattr(plugins["discord"].NotifyDiscord, "notify_url", url)
        monkeypatch.setattr(plugins["telegram"].NotifyTelegram, "notify_url", url)
        monkeypatch.setitem(import_module("apprise.plugins.pagerduty").PAGERDUTY_API_LOOKUP, "us", url)
        monkeypatch.setattr("apprise.URLBase.throttle", lambda *_, **__: None)

        def send_on_loopback(adapter, request, **options):
            request.url = request.url.replace("https:", "http:", 1)  # the plugin for Teams knows only TLS
            assert request.url.startswith("http://127.0.0.1:")
            return send(adapter, request, **options)

        monkeypatch.setattr(HTTPAdapter, "send", send_on_loopback)
        yield chat


def route(world, chat, address, read):
    chat.read = read
    world.policy(f"domains: {{risk: {{notify: ['{address.format(address=chat.address)}']}}}}")


def fail_at_length(world, letters="x"):
    """One alert to risk, about six datasets of its own that fail after fx.rates, each on six checks with long names."""
    failed = [{"name": f"check {number} {letters * 200}"[:200], "status": "failed"} for number in range(6)]
    names = [f"risk.t{number}_{letters * 150}"[:150] for number in range(6)]
    world.edges(*(f"fx.rates > {name}" for name in names))
    world.ingest([{"dataset": name, "checks": failed, "time": world.now} for name in ["fx.rates", *names]])
    return world.score()


def fail(world, *datasets):
    for dataset in datasets:
        world.result(dataset, "f")
        world.score()


def dead_letters(world):
    return [one.error for one in world.call(op.MESSAGES, dead=True).items]


@pytest.fixture(scope="module")
def payloads():
    """Alerts too long for any service: in plain letters, in ones that are escaped, and in ones that count twice."""

    def payload(letters):
        body = ALERT.replace("- failed: ", f"- failed: {letters * 200}"[:200]).replace("risk.", letters * 150)
        own, rest = body.split("\n\n", 1)
        text = f"{own}\n" * 8 + f"\n{rest}"
        title = f"[QSS] {'r' * 100} is failing, after {'f' * 100}"
        return {"event": "incident.opened", "title": title, "text": text, "incident": {"dataset": "fx.rates"}}

    return {letters: payload(letters) for letters in ("x", "&<_", "😀")}


@pytest.mark.parametrize("name", SERVICES)
def test_a_long_alert_is_one_message_within_the_limit_with_its_cause_and_link(chat, payloads, name):
    address, chat.read = SERVICES[name]
    for letters, payload in payloads.items():
        assert notify(address.format(address=chat.address), dict(payload)) is None
        assert f"Cause: fx.rates, in fx.\n- failed: {letters * 20}" in chat.texts[-1]
        assert chat.texts[-1].endswith(f"Shortened. See {LINK}")
    assert chat.tries == len(payloads)


@pytest.mark.parametrize("name", SERVICES)
def test_an_alert_that_fits_is_sent_whole(chat, name):
    address, chat.read = SERVICES[name]
    text = ALERT * (1 if name == "pagerduty" else 4)  # over the 1,000 that apprise gives for Teams
    notify(address.format(address=chat.address), {"event": "incident.opened", "title": "[QSS] A", "text": text})
    assert " ".join(text.split()) in " ".join(chat.texts[0].split())


def test_the_last_character_of_room_is_used_and_no_more(chat):
    chat.read = discord
    for length in range(1970, 2001, 3):
        text = f"{'x' * (length - len(LINK) - 1)}\n{LINK}"
        assert notify(SERVICES["discord"].address, {"event": "incident.opened", "title": "T", "text": text}) is None
    assert (chat.tries, "Shortened" in chat.texts[0], "Shortened" in chat.texts[-1]) == (11, False, True)


def within(limit, body=ALERT, root="fx.rates"):
    return shortened(Wording("[QSS] risk.exposure is failing", body), root, lambda one: len("".join(one)) <= limit)


def test_the_ends_of_lists_go_first_and_what_to_do_goes_last():
    lines = within(len(ALERT) - 30).body.splitlines()
    assert [line for line in ALERT.splitlines() if line not in lines] == [
        "- failed: id is unique",
        "- risk.b: critical, trust 0.00",
        "- and 5 more",
        "- failed: day is complete",
        LINK,
    ]
    assert within(175).body == (
        "Cause: fx.rates, in fx.\n- failed: rate in range\nAsk: fx@example.com\n\n"
        f"On it? qss ack 2\n\nShortened. See {LINK}"
    )


def test_an_owner_keeps_the_failure_of_their_own_dataset():
    kept = within(140, root="risk.exposure").body
    assert kept == f"risk.exposure is failing.\n- failed: total in range\n\nShortened. See {LINK}"


def test_any_limit_is_kept_and_the_link_is_never_cut():
    for limit in range(len(LINK), len(ALERT) + 40):
        title, body = within(limit)
        assert len(title + body) <= limit
        assert body.endswith(LINK)
        assert "Cause: fx.rates" in body or limit < 113


def test_a_screen_of_two_lines_shows_the_title_and_the_link():
    assert shortened(Wording("[QSS] A", ALERT), "fx.rates", lambda one: one.body.count("\n") < 2) == ("[QSS] A", LINK)


@pytest.mark.parametrize("name", SERVICES)
def test_an_alert_of_only_a_link_and_a_test_message_arrive(world, chat, name):
    route(world, chat, *SERVICES[name])
    address = SERVICES[name].address.format(address=chat.address)
    assert notify(address, {"event": "incident.opened", "title": "[QSS] Incident 1", "text": LINK}) is None
    world.result("risk.a", "P")
    assert [one.error for one in try_routes(world.service, Named(id="risk")).routes] == [None]
    assert (chat.texts[0].endswith(LINK), "Nothing is wrong" in chat.texts[1], chat.tries) == (True, True, 2)


def test_a_real_alert_is_shortened_for_chat_and_whole_in_mail_and_webhooks(world, chat, hooks, mail):
    chat.read = discord
    routes = f"'{SERVICES['discord'].address}', {mail.route('risk')}, {hooks.route()}"
    world.policy(f"domains: {{risk: {{notify: [{routes}]}}}}")
    assert fail_at_length(world, "\x01").errors == []
    (short,), (message,), (whole,) = chat.texts, mail.messages, hooks.take()
    assert (len(whole["text"]) > 25_000, "told" in whole) == (True, False)
    assert message.get_content().splitlines() == whole["text"].splitlines()
    for expected in (whole["title"], "Cause: fx.rates, in fx.\n- failed: check 0", "qss ack", whole["link"]):
        assert expected in short


def test_a_limit_that_apprise_does_not_know_is_met_on_the_second_try(world, chat):
    route(world, chat, "json://{address}/", lambda post: len(post["message"]) <= 600 and post["message"])
    assert (fail_at_length(world).errors, chat.tries) == ([], 2)
    assert ("Cause: fx.rates" in chat.texts[0], chat.texts[0].endswith(LINK)) == (True, True)


def test_an_address_that_asks_for_parts_gets_them_all(world, chat):
    route(world, chat, SERVICES["discord"].address + "?overflow=split", discord)
    assert fail_at_length(world).errors == []
    assert ("".join(chat.texts).count("- failed: check"), chat.texts[-1].endswith(LINK)) == (30, True)


@pytest.mark.parametrize(
    ("address", "refusal", "words"),
    [
        (SERVICES["slack"].address, ("invalid_payload", 400), "HTTP 400"),
        ("slack://xoxb-1234-secret/#data", ('{"ok":false,"error":"msg_too_long"}', 200), "msg_too_long"),
    ],
)
def test_a_message_refused_for_good_blocks_no_later_one(world, chat, address, refusal, words):
    route(world, chat, address, slack)
    chat.answer = lambda post: "risk.bad" in str(post) and refusal
    fail(world, "risk.bad", "risk.next")
    assert [text.split()[0] for text in chat.texts] == ["risk.next"]
    assert dead_letters(world) == [f"the service refused the message ({words})"]


@pytest.mark.parametrize("reply", [("", 429), ("", 503), ("", 403), ('{"ok":false,"error":"invalid_auth"}', 200)])
def test_an_outage_or_a_wrong_token_keeps_every_message_in_order(world, chat, reply):
    route(world, chat, "slack://xoxb-1234-secret/#data", slack)
    chat.answer = lambda _: reply
    fail(world, "risk.error=400", "risk.next")
    chat.answer = lambda _: None
    world.wait("1m")
    world.score()
    assert [text.split()[0] for text in chat.texts] == ["risk.error=400", "risk.next"]


def test_a_retry_goes_only_to_those_who_were_not_told(world, chat):
    route(world, chat, "tgram://123456789:secret/100/200/300", telegram)
    chat.answer = lambda post: post["chat_id"] == 200 and ("{}", 502)
    fail(world, "risk.a")
    for _ in range(2):
        world.wait("1m")
        world.score()
        chat.answer = lambda _: None
    assert ([to for to, _ in chat.taken], chat.tries, world.call(op.MESSAGES).total) == ([100, 300, 200], 5, 0)


def test_a_channel_that_is_gone_stops_no_other_and_is_told_once_it_is_mended(world, chat):
    route(world, chat, "slack://T0/B0/secret/#data/#typo", slack)
    chat.answer = lambda post: post["channel"] == "#typo" and ("channel_not_found", 404)
    fail(world, "risk.a", "risk.b")
    assert dead_letters(world) == ["only some recipients took the message (HTTP 404)"] * 2
    route(world, chat, "slack://T0/B0/secret/#data/#risk", slack)
    world.call(op.RETRY)
    assert [to for to, _ in chat.taken] == ["#data", "#data", "#risk", "#risk"]


def test_routes_that_send_at_once_each_read_their_own_answer(chat):
    chat.answer = lambda post: ("", int(post["title"]))

    def reason(status):
        return notify(f"json://{chat.address}/", {"event": "test", "title": str(status), "text": "A test"}).reason

    statuses = range(410, 426)
    with ThreadPoolExecutor(len(statuses)) as pool:
        assert list(pool.map(reason, statuses)) == [f"the service refused the message (HTTP {n})" for n in statuses]


def test_apprises_log_is_read_without_its_handlers_which_other_threads_change(monkeypatch, caplog):
    logger = logging.getLogger("apprise")
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    with private_log() as log, ThreadPoolExecutor(1) as other:
        logger.debug("ours, with %s", "a secret")
        logger.debug("malformed", 1)
        other.submit(logger.warning, "another's").result()
    assert (log, caplog.text) == ([("DEBUG", "ours, with a secret")], "")


def test_messages_wait_for_a_mail_server_that_refuses_the_session(world, mail, monkeypatch):
    world.policy(f"defaults: {{notify: [{mail.route('all')}]}}")
    push = SMTP.push
    monkeypatch.setattr(SMTP, "push", lambda smtp, reply: push(smtp, "554 No service" if reply[:3] == "220" else reply))
    fail(world, "a.first", "a.next")
    assert (dead_letters(world), mail.messages) == ([], [])
    monkeypatch.setattr(SMTP, "push", push)
    world.wait("1m")
    world.score()
    assert len(mail.messages) == 2


@pytest.mark.parametrize(
    ("reply", "dead"), [("554 Spam", ["the service refused the message (SMTP 554)"]), ("451 Later", [])]
)
def test_a_mail_server_refuses_a_message_for_good_or_for_now(world, mail, reply, dead):
    accept, replies = mail.handle_DATA, [reply]

    async def refuse_once(*arguments):
        return replies.pop() if replies else await accept(*arguments)

    mail.handle_DATA = refuse_once
    world.policy(f"defaults: {{notify: [{mail.route('all')}]}}")
    fail(world, "a.first", "a.next")
    world.wait("1m")
    world.score()
    assert (dead_letters(world), len(mail.messages)) == (dead, 2 - len(dead))


@pytest.mark.parametrize("to", ["gone@example.com,here", "here@example.com&cc=gone"])
def test_a_mailbox_that_is_gone_stops_no_other_and_nobody_is_mailed_twice(world, mail, to):
    async def handle_recipient(server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return "550 No such user" if address.startswith("gone") else "250 OK"

    mail.handle_RCPT = handle_recipient
    world.policy(f"defaults: {{notify: [{mail.route(to)}]}}")
    fail(world, "a.first", "a.next")
    world.wait("1h")
    world.score()
    assert [message["To"] for message in mail.messages] == ["here@example.com"] * 2
    assert dead_letters(world) == ["only some recipients took the message (SMTP 550)"] * 2
