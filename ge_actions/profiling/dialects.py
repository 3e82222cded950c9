"""The SQL that differs between databases. The patterns here mean the same to RE2, PostgreSQL and Python."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ge_actions.profiling.tables import Column, Row

PLACEHOLDERS = (
    *("", "-", "--", "---", "?", "??", "???", ".", "\\n", "n/a", "#n/a", "n.a.", "na", "<na>", "nan", "nat", "nil"),
    *("null", "(null)", "<null>", "none", "(none)", "undefined", "unknown", "missing", "(blank)", "(empty)"),
    *("not available", "not applicable", "not set", "(not set)", "tba", "tbc", "tbd", "todo", "xxx", "placeholder"),
)
PLACEHOLDER = "(?i)^[ \t\r\n\u00a0]*({})[ \t\r\n\u00a0]*$".format("|".join(map(re.escape, PLACEHOLDERS)))

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[.]?"
_DATES = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.] ?\d\d?[-/.] ?(\d{4}|\d\d)",
    rf"\d\d?(st|nd|rd|th|[.])?[ /-]?{_MONTH}[ ,/-]*(\d{{4}}|\d\d)",
    rf"{_MONTH} +\d\d?(st|nd|rd|th)?,? ([\d:]+ ([a-z]+ )?)?\d{{4}}",
)
DATE = rf"(?i)^([a-z]+,? )?({'|'.join(_DATES)})(Z|(T|,? +)\d\d?[:\d].*)?$"
"""What looks like a date, with or without a time of day. It need not be a real one."""
UNZONED_TIME = r"(T|,? +)[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?)?( ?[AaPp][Mm])?( ?(Z|UTC|GMT|[+-]00:?(00)?))?$"
"""A time of day at the end of a date, which cannot move it to another day in UTC."""
NOT_MIDNIGHT = r"[1-9]0?:[0-9]{2}|:[0-9]?[1-9]"
_MONTH_AND_DAY = "((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
_VALID_DATE = f"([12][0-9]{{3}}-{_MONTH_AND_DAY}|20([02468][048]|[13579][26])-02-29)"
ZONED_TIME = (
    rf"^{_VALID_DATE}[T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{{1,9}})?)?"
    "[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?$"
)
"""ISO 8601 with an offset. It matches only real dates, since PostgreSQL stops at the first that it cannot cast."""


class Dialect:
    """Standard SQL, as far as it goes without regular expressions."""

    max_columns: int | None = None
    """How many columns one query can measure."""

    def quote(self, *names: str) -> str:
        return ".".join('"' + name.replace('"', '""') + '"' for name in names)

    def literal(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def count_if(self, condition: str) -> str:
        return f"count(CASE WHEN {condition} THEN 1 END)"

    def count_distinct_rows(self, columns: Sequence[Column]) -> str:
        return "NULL"

    def ln(self, number: str) -> str:
        return f"ln({number})"

    def variance(self, number: str) -> str:
        return f"avg({number} * {number}) - avg({number}) * avg({number})"

    def length(self, text: str) -> str:
        return f"length({text})"

    def has_upper(self, text: str) -> str:
        return f"{text} <> lower({text})"

    def has_lower(self, text: str) -> str:
        return f"{text} <> upper({text})"

    def has_digit(self, text: str) -> str:
        return " OR ".join(f"{text} LIKE '%{digit}%'" for digit in range(10))

    def is_placeholder(self, text: str) -> str:
        return f"lower(ltrim(rtrim({text}))) IN ({', '.join(map(self.literal, PLACEHOLDERS))})"

    def date_of(self, timestamp: str) -> str:
        return f"CAST({timestamp} AS date)"

    def is_past_midnight(self, timestamp: str) -> str:
        return f"{timestamp} > {self.date_of(timestamp)}"

    def date_part(self, text: str) -> str:
        """The text without its time of day, where that is safe. Python reads what is left."""
        return text

    def spells_a_time(self, text: str) -> str:
        return f"{text} LIKE '%:%' AND {text} NOT LIKE '%00:00:00%'"

    def select(self, aggregates: Sequence[str]) -> str:
        return ", ".join(aggregates)

    def selected(self, fields: Row) -> Row:
        """The values of the aggregates that were given to `select`."""
        return fields

    def limit(self, rows: int) -> str:
        return ""


class DialectWithPatterns(Dialect):
    """What DuckDB, PostgreSQL and SQLite have in common."""

    def matches(self, text: str, pattern: str) -> str:
        raise NotImplementedError

    def has_digit(self, text: str) -> str:
        return self.matches(text, "[0-9]")

    def is_placeholder(self, text: str) -> str:
        return self.matches(text, PLACEHOLDER)

    def spells_a_time(self, text: str) -> str:
        return self.matches(text, NOT_MIDNIGHT)

    def limit(self, rows: int) -> str:
        return f"LIMIT {rows}"
