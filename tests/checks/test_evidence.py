import json
from itertools import permutations

import pytest

from qss.documents import operations as op
from qss.model.errors import InvalidInput, NotFound
from tests.world import World, checks, hours, qss


@pytest.fixture
def current(tmp_path):
    """The statuses that some results leave, which must be the same in every order of arrival."""

    def statuses(*results):
        world = World(f"sqlite:///{tmp_path}/orders.db")
        world.now = hours(24 * 100)
        found = []
        for number, order in enumerate(permutations(results)):
            for hour, outcomes, fields in order:
                world.result(f"t{number}", outcomes, time=hours(hour), **fields)
            found.append(sorted((check.name, check.status[0]) for check in world.show(f"t{number}").checks))
        world.service.store.close()
        assert all(one == found[0] for one in found)
        return " ".join(name + status for name, status in found[0])

    return statuses


def at(hour, outcomes, **fields):
    return hour, outcomes, fields


RUN = {"run": "nightly-5"}
TIMELINES = {
    "the newest evidence counts": ([at(1, "fp"), at(2, "pf")], "c0p c1f"),
    "skipped is no evidence": ([at(1, "fp"), at(2, "ss"), at(3, "sss")], "c0f c1p c2s"),
    "a tie takes the worst": ([at(1, "fp"), at(1, "pe")], "c0f c1e"),
    "a check no longer listed is dropped": ([at(1, "pf"), at(2, "p")], "c0p"),
    "a dropped check does not come back by being skipped": ([at(1, "pf"), at(2, "p"), at(3, "ps")], "c0p c1s"),
    "a partial result drops nothing": ([at(1, "ff"), at(2, "p", partial=True)], "c0p c1f"),
    "a full result drops what an older partial one added": ([at(1, ".f", partial=True), at(2, "p")], "c0p"),
    "suites stand apart": ([at(1, "f", suite="one"), at(2, "p", suite="two")], "c0f c0p"),
    "batches of one run take the worst": ([at(1, "f", **RUN), at(2, "p", **RUN)], "c0f"),
    "a run is as new as its last batch": ([at(1, "f", **RUN), at(2, "p"), at(3, "p", **RUN)], "c0f"),
    "a second try replaces its batch": ([at(1, "f", batch="x", **RUN), at(2, "p", batch="x", **RUN)], "c0p"),
    "a second try leaves other batches": ([at(1, "f", batch="x", **RUN), at(2, "p", batch="y", **RUN)], "c0f"),
    "today's pass leaves yesterday's failure": ([at(0, "f", partition="mon"), at(24, "p", partition="tue")], "c0f"),
    "a partition's own pass clears it": ([at(0, "f", partition="mon"), at(24, "p", partition="mon")], "c0p"),
    "a pass with no partition clears none": ([at(0, "f", partition="mon"), at(24, "p")], "c0f"),
    "a partition leaves the window": ([at(0, "f", partition="old"), at(24 * 31, "p", partition="new")], "c0p"),
    "a later whole result moves the window too": ([at(0, "f", partition="old"), at(24 * 31, "p")], "c0p"),
    "the last partition never does": ([at(0, "f", partition="old")], "c0f"),
}


@pytest.mark.parametrize("rule", TIMELINES)
def test_current_checks(current, rule):
    results, expected = TIMELINES[rule]
    assert current(*results) == expected


def test_a_wider_window_brings_partitions_back(world):
    world.result("a", "f", partition="old")
    world.wait("40d")
    world.result("a", "p", partition="new")
    assert world.show("a").cqs == 100
    world.policy("defaults: {partition_window: 60d}")
    assert world.show("a").checks[0].partition == "old"


def test_a_result_with_no_time_is_dated_once(world):
    passing = {"dataset": "a", "checks": checks("p")}
    world.ingest(passing)
    world.result("a", "f")
    world.wait("1h")
    report = world.ingest(passing)
    assert (report.results, report.duplicates, world.show("a").cqs) == (0, 1, 0)
    assert ("give it a `time`" in report.notices[0], report.errors) == (True, [])


def test_a_failure_with_no_time_that_comes_back_is_not_passed_over_in_silence(world, tmp_path):
    def report(outcomes, status=0, **more):
        (tmp_path / "run.json").write_text(json.dumps({"dataset": "a", "checks": checks(outcomes), **more}))
        return qss("ingest", tmp_path / "run.json", status=status).stderr

    assert "`time`" not in report("F") + report("F") + report("P")
    assert "give it a `time`" in report("F", status=1)
    assert "has 'checked_at' but no `time`" in report("F", checked_at="2026-01-05")


def test_a_time_more_than_a_day_ahead_is_refused(world):
    assert world.result("a", "p", time=hours(23)).results == 1
    with pytest.raises(InvalidInput, match=r"time: .* more than a day ahead"):
        world.result("a", "p", time=hours(25))


def test_freshness_fails_with_the_passing_of_time_alone(world):
    world.edges("a > b")
    world.policy("defaults: {freshness: 6h, checks: [{check: freshness, gating: true}]}")
    world.result("a", "p")
    world.wait("6h")
    assert (world.statuses("a")["freshness"], world.holds("b")) == ("passed", False)
    world.wait("1s")
    assert (world.show("a").dimensions["timeliness"], world.holds("b")) == (0, True)
    world.result("a", "s")
    assert world.holds("b")
    world.result("a", "p")
    assert not world.holds("b")


def test_freshness_can_differ_by_dataset_and_asks_nothing_of_the_unverified(world):
    world.edges("a > b > c")
    world.policy("defaults: {freshness: {'*': 1h, b: 1d}}")
    world.result("a", "p")
    world.result("b", "p")
    world.wait("2h")
    assert [world.show(name).cqs for name in "abc"] == [50, 100, None]


def test_old_evidence_is_stale_and_keeps_its_score(world):
    world.result("a", "pppf")
    world.wait("7d")
    assert not world.show("a").stale
    world.wait("1s")
    assert (world.show("a").stale, world.show("a").cqs) == (True, 75)


def test_an_empty_batch_keeps_its_verdicts_and_warns(world):
    world.result("a", [{"name": "x", "status": "passed", "rows_checked": 0, "rows_failed": 0}], partition="sun")
    assert (world.show("a").cqs, "empty_batch" in world.show("a").warnings) == (100, True)
    world.result("a", [{"name": "x", "status": "passed", "rows_checked": 9, "rows_failed": 0}], partition="mon")
    assert "empty_batch" not in world.show("a").warnings


def test_a_retired_suite_or_partition_stops_counting_until_it_runs_again(world):
    world.result("a", "p", suite="new", partition="mon")
    world.result("a", "f", suite="new", partition="tue")
    world.result("a", "f", suite="old")
    world.retire("a", suite="old")
    assert [check.suite for check in world.show("a").checks] == ["new"]
    world.retire("a", partition="tue")
    assert world.show("a").cqs == 100
    world.result("a", "f", suite="old")
    assert world.show("a").cqs == 50


def test_a_retired_dataset_leaves_the_lists_and_keeps_its_history(example):
    example.retire("risk.exposure")
    assert "risk.exposure" not in example.listed()
    assert example.trust()["aml.screening"] == 80
    assert [entry.kind for entry in example.call(op.HISTORY, id="risk.exposure").items] == ["retirement", "result"]
    example.result("risk.exposure", "p")
    assert "risk.exposure" in example.listed()


def test_retiring_a_live_dataset_does_not_launder_what_flows_through_it(world):
    world.edges("a > b > c")
    world.result("a", "F")
    world.retire("b")
    assert world.holds("c")


def test_retiring_clears_a_result_from_a_fast_clock(world):
    world.result("a", "F", time=hours(20))
    world.wait("1m")
    world.retire("a", suite="default")
    assert not world.holds("a")
    world.result("a", "pf")
    assert world.show("a").cqs == 50


def test_retiring_what_does_not_exist_is_an_error(example):
    with pytest.raises(NotFound, match="has no suite 'dialy'; it has: default"):
        example.retire("risk.exposure", suite="dialy")


def test_a_backdated_failure_that_arrives_after_a_retirement_counts(world):
    world.result("a", "F")
    world.retire("a", suite="default")
    world.wait("1m")
    world.result("a", "F", time=hours(-5))
    assert world.holds("a")


def test_an_older_failing_partition_does_not_make_the_evidence_old(world):
    world.result("a", "f", partition="old", time=hours(-24 * 9))
    world.result("a", "p", partition="new")
    assert (world.show("a").validated_at, world.show("a").stale) == (world.now, False)


def test_undated_results_that_differ_only_in_a_key_of_their_own_are_different(world):
    for number, outcome in enumerate("FPF"):
        world.wait("1m")
        world.ingest({"dataset": "a", "checks": checks(outcome), "job_number": number})
    assert world.holds("a")


@pytest.mark.parametrize(("partial", "left"), [(False, {"c0": "passed"}), (True, {"c0": "passed", "c1": "failed"})])
def test_a_whole_second_try_at_a_batch_replaces_the_first(world, partial, left):
    world.result("a", "ff", run="r", batch="x")
    world.result("a", "p", run="r", batch="x", partial=partial)
    assert world.statuses("a") == left


@pytest.mark.parametrize(
    ("rules", "cqs"),
    [
        ("{weights: {validity: 0}}", None),
        ("{checks: [{enabled: false}]}", None),
        ("{checks: [{weight: 0}]}", None),
        ("{checks: [{severity: info}]}", None),
        ("{checks: [{pass_percent: 100}]}", 0),
    ],
)
def test_the_policy_applies_to_a_dataset_whose_checks_all_passed(world, rules, cqs):
    world.result("a", [{"name": "c", "status": "passed", "rows_checked": 9, "rows_failed": 1}])
    world.policy(f"defaults: {rules}")
    assert world.listed()["a"].cqs == cqs


def test_a_dataset_goes_stale_with_no_write_to_the_store(world):
    world.result("a", "pf")
    world.result("b", "pp")
    assert [row.stale for row in world.listed().values()] == [False, False]
    world.wait("8d")
    assert [row.stale for row in world.listed().values()] == [True, True]


def test_a_failure_between_two_uses_of_a_run_id_counts_to_the_very_end_of_the_partition_window(world):
    for days, run, outcomes in ((31, "a", "Pp"), (30, "b", "Fp"), (0, "a", ".p")):
        world.result("t", outcomes, time=hours(-24 * days), run=run, partition="eu", partial=not days)
    assert world.holds("t")
