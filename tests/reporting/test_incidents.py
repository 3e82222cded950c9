import pytest

from qss.documents import operations as op
from tests.reporting.timelines import HOUR, decide, report, result, text
from tests.world import hours


@pytest.fixture
def week(world):
    """The period is from hour 10 to hour 40.

    | incident    | fails | acknowledged     | clears |
    | a.gone      | 0     |                  | 5      |
    | a.old       | 2     | 3                | 12     |
    | a.root      | 14    | 15               | 18     |
    | b.echo      | 14.5  |                  | 17     |
    | a.slow      | 20    | 25               | 36     |
    | b.ignored   | 21    |                  | 22     |
    | b.open      | 30    | 31, then revoked |        |
    """
    world.policy("defaults: {clear_after: 0s}")
    world.edges("a.root > b.echo")
    result(world, 0, "a.gone", "f")
    result(world, 2, "a.old", "f")
    decide(world, 3, op.ACK, "a.old")
    result(world, 5, "a.gone", "p")
    result(world, 12, "a.old", "p")
    result(world, 14, "a.root", "f")
    result(world, 14.5, "b.echo", "f")
    decide(world, 15, op.ACK, "a.root")
    result(world, 17, "b.echo", "p")
    result(world, 18, "a.root", "p")
    result(world, 20, "a.slow", "f")
    result(world, 21, "b.ignored", "f")
    result(world, 22, "b.ignored", "p")
    decide(world, 25, op.ACK, "a.slow")
    result(world, 30, "b.open", "f")
    decide(world, 32, op.REVOKE, decide(world, 31, op.ACK, "b.open").id)
    result(world, 36, "a.slow", "p")
    return world


def counts(figures):
    return figures.from_before, figures.opened, figures.cleared, figures.still_open


def in_hours(times):
    seconds = times.median_seconds, times.worst_seconds, times.longest_wait_seconds
    median, worst, longest_wait = (one and one / HOUR for one in seconds)
    return times.count, median, worst, times.waiting, longest_wait


def test_a_period_s_incidents_are_counted_and_timed_with_those_still_waiting_beside_them(week):
    figures = report(week, 40, since="30h").incidents
    assert (counts(figures.root_causes), counts(figures.echoes)) == ((1, 4, 4, 1), (0, 1, 1, 0))
    assert in_hours(figures.to_acknowledge) == (2, 3, 5, 1, 10)  # after 1 and 5 hours
    assert figures.cleared_unacknowledged == 1
    assert in_hours(figures.to_clear) == (4, 7, 16, 1, 10)  # after 1, 4, 10 and 16 hours
    listed = [(one.dataset, one.echoes) for one in figures.longest.items]
    assert listed == [("b.open", 0), ("a.slow", 0), ("a.old", 0), ("a.root", 1), ("b.ignored", 0)]

    said = text(week, 40, since="30h", limit=2)
    assert "median 3 h, worst 5 h, of 2 acknowledged. Never acknowledged: 2, with 1 still open, for 10 h" in said
    assert "median 7 h, worst 16 h, of 4 cleared. Left out: 1 still open, for 10 h" in said
    assert "- `a.slow` (incident 5): cleared after 16 h\n- and 3 more" in said


def test_a_domain_has_the_incidents_of_the_datasets_that_are_its_own_now(week):
    figures = report(week, 40, since="30h", domain="B").incidents
    assert (counts(figures.root_causes), counts(figures.echoes)) == ((0, 2, 1, 1), (0, 1, 1, 0))
    week.policy("domains: {c: {datasets: [b.ignored]}}")
    assert counts(report(week, 40, domain="c").incidents.root_causes) == (0, 1, 1, 0)


def test_a_late_result_is_timed_from_its_failure_but_acknowledged_from_its_arrival(world):
    world.policy("defaults: {clear_after: 0s}")
    result(world, 20, "a.t", "f", time=hours(2))
    decide(world, 21, op.ACK, "a.t")
    result(world, 24, "a.t", "p")
    figures = report(world, 30, since="20h").incidents
    assert counts(figures.root_causes) == (1, 0, 1, 0)
    assert (figures.to_acknowledge.worst_seconds, figures.to_clear.worst_seconds) == (HOUR, 22 * HOUR)


def test_warnings_wait_for_no_acknowledgement_and_an_override_is_told_from_a_fix(world):
    world.policy("defaults: {clear_after: 0s}")
    result(world, 0, "a.warns", [{"name": "c", "status": "failed", "severity": "warning"}])
    result(world, 1, "a.t", "f")
    decide(world, 2, op.OVERRIDE, "a.t")
    figures = report(world, 3).incidents
    assert (figures.only_warnings, figures.to_acknowledge.waiting, figures.to_clear.waiting) == (1, 0, 1)
    assert (figures.to_clear.count, figures.cleared_by_decision) == (1, 1)


def test_an_echo_stays_one_if_it_passes_before_its_root_clears_and_no_run_need_see_it_clear(world):
    world.edges("a.root > a.echo", "a.root > a.broken")
    for dataset in ("a.root", "a.echo", "a.broken"):
        result(world, 0, dataset, "f")
    result(world, 1, "a.root", "p")
    result(world, 1.05, "a.echo", "p")
    world.wait("3m")
    world.score()
    figures = report(world, 2).incidents
    assert (counts(figures.root_causes), counts(figures.echoes)) == ((0, 2, 1, 1), (0, 1, 1, 0))
    assert figures.to_clear.worst_seconds == HOUR


def test_an_incident_that_was_over_before_the_period_in_which_it_was_found_is_counted_apart(world):
    result(world, 20, "a.t", "f", time=hours(1))
    result(world, 21, "a.t", "p", time=hours(4))
    figures = report(world, 22, since="10h").incidents
    assert (figures.backfilled, counts(figures.root_causes)) == (1, (0, 0, 0, 0))
    assert report(world, 22).incidents.to_clear.worst_seconds == 3 * HOUR
