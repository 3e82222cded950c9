"""A dataset's chart, and the results under it."""

import re

from qss.documents import operations as op
from qss.service.consumers.trend import SLOTS
from qss.web.app import create_app
from qss.web.chart import chart
from tests.world import checks, hours


def backfill(world, outcomes_by_hour, **fields):
    world.ingest([{"dataset": "a.t", "time": hours(h), "checks": checks(o), **fields} for h, o in outcomes_by_hour])


def changes(world, **query):
    results = world.call(op.HISTORY, id="a.t", kind="result", **query).items
    return [[change.words() for change in result.changes] for result in reversed(results)]


def test_a_backfill_draws_its_month_with_every_dip_and_no_trust_before_it_was_worked_out(world):
    dips = {-700: "pfff", -333: "pppf", -2: "ppff"}
    backfill(world, [(hour, dips.get(hour, "pppp")) for hour in range(-720, 0)])
    world.score()
    trend = world.call(op.TREND, id="a.t")
    assert len(trend.results) <= 2 * SLOTS + 3
    assert (trend.results[0].time, trend.results[-1].time) == (hours(-720), hours(-1))
    low = [(one.time, one.score) for one in trend.results if one.failed]
    assert low == [(hours(-700), 25), (hours(-333), 75), (hours(-2), 50)]
    assert [(one.time, one.score) for one in trend.trust] == [(world.now, 100)]
    drawn = chart(trend, 100, world.now)
    assert (drawn.start, min(line.x1 for line in drawn.trust_lines)) == (hours(-720), 97)


def test_a_short_fall_of_trust_stays_in_a_long_history_and_so_does_its_end(world):
    for outcomes, then in (("pp", "1s"), ("pf", "1s"), ("pp", "300d"), ("ff", "1s")):
        world.result("a.t", outcomes)
        world.score()
        world.wait(then)
    assert [one.score for one in world.call(op.TREND, id="a.t").trust] == [100, 50, 100, 0]


def test_a_result_is_scored_under_the_policy_and_not_at_all_in_a_domain_that_opted_out(world):
    counted = {"name": "rows", "status": "passed", "rows_checked": 10, "rows_failed": 1}
    world.result("a.t", [counted, *checks("p")])
    world.result("a.t", [counted | {"rows_failed": 0}, *checks("p")])
    world.result("a.t", "s")
    world.policy("domains: {a: {checks: [{dataset: a.t, check: rows, pass_percent: 100}]}}")
    assert [one.score for one in world.call(op.TREND, id="a.t").results] == [50, 100]
    world.policy("domains: {a: {scoring: false}}")
    assert world.call(op.TREND, id="a.t").results == []


def test_results_that_differ_only_in_a_weight_are_scored_apart(world):
    for weight in (1, 3, 1):
        world.result("a.t", [{"name": "sum", "status": "failed", "weight": weight}, *checks("p")])
    assert [one.score for one in world.call(op.TREND, id="a.t").results] == [50, 25, 50]


def test_history_names_what_changed_since_the_suites_result_before_even_on_another_page(world):
    backfill(world, [(-1, "p.p"), (-2, "pf"), (-3, "fp"), (-4, "fp")])
    backfill(world, [(-2.5, "pp")], suite="other")
    expected = [["c0: failed"], [], [], ["c1: passed → failed", "c0: failed → passed"], ["c1: failed → removed"]]
    assert changes(world) == expected
    assert changes(world, offset=1, limit=1) == [expected[3]]
    assert changes(world, check="c0")[3:] == [["c0: failed → passed"], []]


def test_a_partition_is_compared_with_itself_and_part_of_a_suite_removes_nothing(world):
    for outcomes, partition in (("pf", "mon"), ("pp", "tue"), ("pf", "mon")):
        world.result("a.t", outcomes, partition=partition)
    world.result("a.t", "p", partition="mon", partial=True)
    assert changes(world) == [["c1: failed"], [], [], []]


def test_a_result_with_no_checks_removes_no_failure(world):
    world.result("a.t", "f")
    world.result("a.t", [])
    assert changes(world) == [["c0: failed"], []]


def test_a_pass_of_another_suite_lifts_no_line_of_the_chart(world):
    for suite, outcomes in (("rows", "f"), ("sums", "p")):
        world.result("a.t", outcomes, suite=suite)
        world.score()
        world.wait("1h")
    page = create_app(world.service).test_client().get("/ui/dataset?id=a.t").text
    drawn = re.findall(r'<line class="(?!grid)[^>]*y2="([\d.]+)%"', page)
    assert {100 - float(y) for y in drawn} == {0, 50}


def test_history_goes_on_past_the_datasets_eight_rows(world):
    backfill(world, [(-hour, "p") for hour in range(1, 61)])
    page = create_app(world.service).test_client()
    views = ["dataset?id=a.t", "history?id=a.t", "history?id=a.t&offset=50"]
    assert [len(re.findall('class="stamp"', page.get(f"/ui/{view}").text)) for view in views] == [8, 50, 10]
    assert [page.get(f"/ui/{view}").status_code for view in ("history", "history?id=none")] == [400, 404]
