"""The period that a report is on, and when a weekly one is due."""

from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple, Self, get_args

from qss.model.errors import InvalidInput
from qss.model.times import time_text
from qss.policy.rules import Policy, Weekday

SHORTEST, LONGEST = timedelta(minutes=1), timedelta(days=3_660)
COMPANY = ""
"""Stands for all domains where figures or reports are kept by domain. No domain has an empty name."""


class Period(NamedTuple):
    start: datetime
    end: datetime

    @classmethod
    def since(cls, since: timedelta | datetime, now: datetime) -> Self:
        length = since if isinstance(since, timedelta) else now - since
        if length < timedelta():
            raise InvalidInput(f"since: {time_text(now - length)} is in the future")
        if not SHORTEST <= length <= LONGEST:
            raise InvalidInput("since: a report covers at least a minute, and at most 10 years")
        return cls(now - length, now)


def report_days(policy: Policy) -> dict[str, Weekday]:
    """Who has asked for a weekly report, and on which day. A domain does not inherit the company's."""
    sections = {COMPANY: policy.defaults, **policy.domains}
    return {name: section.report for name, section in sections.items() if section.report}


def next_report(day: Weekday, after: datetime) -> datetime:
    """When that day of the week next begins, in UTC."""
    today = after.astimezone(UTC).date()
    days_ahead = (get_args(Weekday).index(day) - today.weekday()) % 7 or 7
    return datetime.combine(today + timedelta(days=days_ahead), time(), UTC)
