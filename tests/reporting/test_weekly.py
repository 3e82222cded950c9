"""START is a Monday, at 06:00."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from qss.documents import operations as op
from qss.model.errors import InvalidInput
from qss.service.advice import column_coverage
from qss.service.reporting import weekly
from qss.service.scheduler.background import BackgroundScorer
from qss.service.scheduler.reports import queue_reports_when_due
from tests.alerts.chat import SERVICES, discord
from tests.alerts.test_services import chat  # noqa: F401 (a fixture)
from tests.world import new_process


def run_at(world, day, hour=0, minute=0):
    world.now = datetime(2026, 1, day, hour, minute, tzinfo=UTC)
    return world.score()


def periods(hooks):
    return [(one["domain"], one["report"]["start"][8:16], one["report"]["end"][8:16]) for one in hooks.take()]


def delivered(world):
    return sum(one.delivered for one in world.call(op.OUTBOX).destinations)


def pager_at(hooks):
    return f"goalert://{hooks.address}/{'a' * 8}-aaaa-4aaa-8aaa-{'a' * 12}"


@pytest.fixture
def reporting(example, hooks):
    example.policy(f"domains: {{risk: {{report: weekly, notify: [{hooks.route('report')}]}}}}")
    example.score()
    return example


def test_a_report_goes_once_a_week_though_nothing_is_new_and_each_begins_where_the_last_ended(reporting, hooks):
    run_at(reporting, 11, 23, 59)
    assert hooks.take() == []
    run_at(reporting, 12, 0, 1)
    run_at(new_process(reporting), 12, 0, 2)
    run_at(reporting, 18, 12)
    assert periods(hooks) == [("risk", "05T00:00", "12T00:01")]
    run_at(reporting, 19, 3)
    assert periods(hooks) == [("risk", "12T00:01", "19T03:00")]


def test_missed_weeks_give_one_report_of_them_all(reporting, hooks):
    run_at(reporting, 28)
    run_at(reporting, 29)
    assert periods(hooks) == [("risk", "05T00:00", "28T00:00")]


def test_the_company_s_report_is_not_inherited_and_a_domain_may_choose_its_day(example, hooks):
    example.policy(f"{{defaults: {{report: weekly, notify: [{hooks.route('report')}]}}, domains: {{aml: {{}}}}}}")
    example.policy("domains: {risk: {report: Friday}}")
    example.score()
    run_at(example, 9)
    run_at(example, 12)
    assert periods(hooks) == [("risk", "02T00:00", "09T00:00"), (None, "05T00:00", "12T00:00")]
    example.policy("domains: {risk: {report: false}}")
    run_at(example, 16)
    assert hooks.take() == []


def test_a_policy_is_told_of_a_bad_day_and_of_a_report_with_nowhere_to_go(example, hooks):
    with pytest.raises(InvalidInput, match="takes `weekly`, a day such as `friday`"):
        example.policy("defaults: {report: daily}")
    for routes in ("", f"'{pager_at(hooks)}', {{webhook: '{hooks.url}'}}"):
        (notice,) = example.policy(f"domains: {{risk: {{report: weekly, notify: [{routes}]}}}}").notices
        assert "no route takes the weekly report of risk" in notice


def test_workers_that_race_send_one_report(reporting, hooks):
    reporting.wait("7d")
    workers = [new_process(reporting).service for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(queue_reports_when_due, workers)] == [[]] * 4
    reporting.score()
    assert len(hooks.take()) == 1


def test_a_slow_report_keeps_no_lock_and_is_dropped_if_another_worker_took_over(reporting, hooks, monkeypatch):
    build = weekly.report

    def slow(service, query):
        monkeypatch.undo()
        reporting.wait("20m")
        new_process(reporting).score()
        return build(service, query)

    monkeypatch.setattr(weekly, "report", slow)
    assert run_at(reporting, 12).errors == []
    assert periods(hooks) == [("risk", "05T00:00", "12T00:20")]


def test_a_report_that_fails_stops_no_scoring_and_is_tried_again(reporting, hooks, monkeypatch):
    reporting.result("sales.orders", "ffff")
    with monkeypatch.context() as broken:
        broken.setattr(weekly, "report", lambda *_: 1 / 0)
        run = run_at(reporting, 12)
        assert run.changed
        assert run.errors == ["the weekly report for risk failed, and will be tried again: division by zero"]
        assert run_at(reporting, 12, 0, 1).errors == []
    run_at(reporting, 12, 0, 16)
    assert periods(hooks) == [("risk", "05T00:00", "12T00:16")]


def test_a_server_sends_it_with_a_large_mesh_s_columns_worked_out(reporting, hooks, monkeypatch):
    monkeypatch.setattr(column_coverage, "LARGE", 1)
    reporting.wait("7d")
    scorer = BackgroundScorer(reporting.service)
    scorer.run_once()
    for errand in scorer._errands.values():
        errand.join()
    assert [one.kind for one in reporting.call(op.MESSAGES).items] == ["report.weekly"]
    reporting.score()
    assert hooks.take()[0]["report"]["coverage"]["of_columns"]["now"]["as_of"].startswith("2026-01-12")


def test_mail_gets_it_whole_and_pagers_and_webhooks_that_did_not_ask_get_nothing(world, hooks, mail):
    pager = pager_at(hooks)
    world.service.alerting = replace(world.service.alerting, environment={"PAGER": pager})
    routes = [mail.route("risk"), f"'{pager}'", "'${PAGER}'", hooks.route("hold"), f"{{webhook: '{hooks.url}'}}"]
    world.policy(f"domains: {{risk: {{report: weekly, notify: [{', '.join(routes)}]}}}}")
    world.result("risk.t", "f")
    world.score()
    assert len(hooks.requests) == 3  # so the pagers do work
    world.call(op.ACK, id="risk.t")
    mail.messages.clear()
    hooks.requests.clear()

    before = delivered(world)
    assert run_at(world, 12).errors == []
    assert delivered(world) == before + 1
    (message,) = mail.messages
    assert hooks.requests == []
    assert message["Subject"] == "[QSS] Weekly report for risk: 1 incident opened, 1 open, 0 h held (2 caveats)"
    lines = message.get_body(["plain"]).get_content().splitlines()
    assert "* Root causes: 1 opened, 0 from before; 0 cleared, 1 still open" in lines
    assert lines[-1] == "`qss report --since=2026-01-05T00:00:00Z --domain=risk`"


def test_a_pager_that_only_the_sender_can_tell_is_not_paged_nor_counted(example, hooks):
    example.policy("domains: {aml: {report: weekly, notify: ['${PAGER}']}}")
    example.score()
    run_at(example, 12)
    example.service.alerting = replace(example.service.alerting, environment={"PAGER": pager_at(hooks)})
    run_at(example, 12, 1)
    (dead,) = (one for one in example.call(op.MESSAGES, dead=True).items if one.kind == "report.weekly")
    assert "gets no report" in dead.error
    assert (hooks.requests, delivered(example)) == ([], 0)


def test_a_chat_gets_one_message_that_keeps_the_figures_and_pings_nobody(world, chat):  # noqa: F811
    for number in range(12):
        world.result(f"risk.{number}_{'long' * 20} @everyone", "f")
    world.score()
    chat.read = discord
    discord_and_pager = [SERVICES[name].address for name in ("discord", "pagerduty")]
    world.policy(f"domains: {{risk: {{report: weekly, remind_after: 30d, notify: {discord_and_pager}}}}}")
    world.score()
    assert run_at(world, 12).errors == []
    (said,) = chat.texts
    assert chat.tries == 1
    assert "Time to clear: none was cleared in this period. Left out: 12 still open" in said
    assert "Shortened. See" in said
    assert "@everyone" not in said
