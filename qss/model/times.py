"""Times and durations as people type them. A time with no zone is UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

_UNITS = {
    **dict.fromkeys(("w", "week", "weeks"), 604_800),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3_600),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
}
_AMOUNT = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?([a-z]+) ?")
_LONGEST = timedelta(days=36_500)
_EPOCH = re.compile(r"(\d{10}(?:\.\d+)?)|\d{13}")


def parse_duration(text: str) -> timedelta:
    spelled = text.strip().lower()
    amounts = _AMOUNT.findall(spelled)
    if not amounts or _AMOUNT.sub("", spelled) or any(unit not in _UNITS for _, unit in amounts):
        raise ValueError(f"{text[:40]!r} is not a duration; give a number and a unit, such as 30m, 6h or 7d")
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in amounts)
    if seconds > _LONGEST.total_seconds():
        raise ValueError(f"{text[:40]!r} is longer than 100 years")
    return timedelta(seconds=seconds)


def duration_text(duration: timedelta) -> str:
    seconds = duration.total_seconds()
    unit = next((unit for unit in "dhm" if seconds and seconds % _UNITS[unit] == 0), "s")
    return f"{seconds / _UNITS[unit]:f}".rstrip("0").rstrip(".") + unit


def time_text(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def parse_time(text: str) -> datetime:
    text = text.strip()
    try:
        if epoch := _EPOCH.fullmatch(text):
            return datetime.fromtimestamp(float(text) / (1 if epoch[1] else 1000), UTC)
        with suppress(ValueError):
            return _in_utc(datetime.fromisoformat(text))
        if _AMOUNT.fullmatch(text):  # dateutil would take 6h for six o'clock
            raise ValueError
        from ge_actions.dates import readings  # dateutil is slow to import, and most times are ISO

        orders = [False] if re.match(r"\d{4}\D", text) else [False, True]
        times = {_in_utc(time) for order in orders for time in readings(text, day_first=order)}
    except ValueError:
        times = set()
    if len(times) == 1:
        return times.pop()
    problem = "could be more than one date" if times else "is not a time"
    raise ValueError(f"{text[:40]!r} {problem}; write it as 2026-01-05T06:00:00Z")


def _in_utc(time: datetime) -> datetime:
    if not 1970 <= time.year < 9000:
        raise ValueError
    return time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
