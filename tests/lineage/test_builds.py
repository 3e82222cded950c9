"""The edges of the periods in which a dataset holds bad data."""

from qss.lineage.builds import Period, joined
from qss.model.records import Build
from tests.world import hours


def test_periods_are_joined_only_with_those_that_are_vouched_for_alike():
    plain, vouched = Period(hours(0), hours(9)), Period(hours(1), hours(3), hours(2))
    assert joined([vouched, plain, vouched._replace(end=hours(4))]) == [plain, vouched._replace(end=hours(4))]


def test_a_pass_vouches_up_to_but_not_for_the_end_of_its_share():
    period = Period(hours(0), hours(10), vouched_until=hours(1))
    assert [period.is_read_by(Build("t", "run", hours(at), hours(2))) for at in (0.99, 1)] == [False, True]
