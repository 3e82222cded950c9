"""Tells which batches can be compared: one day with the next, but not one country with another."""

from __future__ import annotations

import re

_TIME_KEY = re.compile(
    r"(?<![a-z])(year|quarter|month|week|day|hour|minute|date|time|dt|ds|ts|hr|yyyy|mm|dd|hh)(\s?=\s?'?)[qw]?\d+(?![\d-])",
    re.IGNORECASE,
)
_DATE_OR_ID = re.compile(
    r"""
      [a-f\d]{8} (?:-?[a-f\d]{4}){3} -?[a-f\d]{12}                # a UUID
    | \d{10,}                                                     # epoch seconds, or a counter
    | (?<!\d) (?:19|20)\d\d
      (?: (?:[-/_][wq]?\d\d?){1,4} | [01]\d (?:[0-3]\d)? )        # a date, or a month
      (?: [t_\ ]\d\d (?:(?:[:_-]|%3a)?\d\d){0,2} (?:\.\d+)? (?:z|\+\d\d:?\d\d)? )?  # its time
      (?!\d)
    | (?<=[/\\]tmp) \w{6,}                                        # a temporary folder
    """,
    re.IGNORECASE | re.VERBOSE,
)


def batch_pattern(text: str) -> str:
    """A partition, path or query with `*` for its dates and run ids: `de/2026-01-05.csv` gives `de/*.csv`."""
    return _TIME_KEY.sub(r"\1\2*", _DATE_OR_ID.sub("*", text))


def partition_pattern(partition: str) -> str:
    """What a partition has besides dates and run ids: `country=de/dt=2026-01-05` gives `country=de`."""
    parts = re.split(r"[/,]", batch_pattern(partition))
    return "/".join(part for part in parts if part.rpartition("=")[2] != "*")
