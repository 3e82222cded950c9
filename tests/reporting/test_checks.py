from qss.documents import operations as op
from tests.reporting.timelines import report, result, text
from tests.world import checks, hours


def play(world, dataset, runs, **fields):
    for hour, outcomes in enumerate(runs.split()):
        world.result(dataset, outcomes, time=hours(hour - 10), **fields)


def flapping(world, **query):
    listed = report(world, 0, **query).flapping.items
    return [(one.dataset, one.check, one.changes, one.runs, one.failing) for one in listed]


def test_a_check_flaps_from_its_third_change_in_the_period_even_if_no_run_saw_it(world):
    play(world, "a.t", "ppp ffs pps fpf ppf")
    play(world, "b.t", "p e p f")
    assert flapping(world) == [("a.t", "c0", 4, 5, False), ("b.t", "c0", 3, 4, True)]
    assert flapping(world, since="9h") == [("a.t", "c0", 3, 4, False)]
    assert flapping(world, domain="b") == [("b.t", "c0", 3, 4, True)]
    assert "- `c0` on `a.t`: 4 changes in 5 runs; the last passed" in text(world, 0)


def test_partitions_that_differ_and_passes_on_no_rows_are_no_flapping(world):
    for hour in range(-6, 0):
        world.result("a.parts", "pf"[hour % 2], time=hours(hour), partition=str(hour % 2))
        outcome = checks("pf"[hour % 2])[0] | {"rows_checked": hour % 2}
        world.result("a.empty", [outcome], time=hours(hour))
    assert flapping(world) == []


def test_flapping_follows_the_policy(world):
    world.policy("defaults: {checks: [{check: c0, enabled: false}, {check: c1, pass_percent: 100}]}")
    for hour in range(-4, 0):
        tolerant = {"name": "c1", "status": "passed", "rows_checked": 9, "rows_failed": hour % 2}
        world.result("a.t", [*checks("pf"[hour % 2]), tolerant], time=hours(hour))
    world.score()
    assert flapping(world) == [("a.t", "c1", 3, 4, True)]


def test_the_checks_that_never_passed_are_those_that_coverage_lists(world):
    play(world, "a.t", "pfs ffs")
    play(world, "b.skipped", "s")
    result(world, 0, "b.info", [{"name": "c", "status": "failed", "severity": "info"}])
    never = report(world, 1).never_passed.items
    assert {(one.dataset, one.check) for one in never} == {
        ("a.t", "c1"),
        ("a.t", "c2"),
        ("b.info", "c"),
        ("b.skipped", "c0"),
    }
    assert sorted(map(repr, never)) == sorted(map(repr, world.call(op.COVERAGE).never_passed))
    assert report(world, 1, domain="b", limit=1).never_passed.total == 2
