"""Digests of SQL that ignore its layout, its comments, and what a scheduler fills in for each run.

It goes by regular expressions, so it takes any dialect and needs no parser, which is slow to import.
"""

import re
from hashlib import blake2b

from qss.model.definitions import Definition
from qss.model.limits import MAX_SQL

FILLED_IN = "00000000"
"""Takes the place of a date or an id. It is valid in a string, as a number, and within a name."""

_TOKENS = re.compile(
    r"""( [A-Za-z_]\w*+ | [,().]                                                          # the commonest come first
        | '\\'(?!') | '(?:[^'\\]++|\\.)*+'? | "[^"]*+"? | `[^`]*+`? | \$\$.*?(?:\$\$|\Z)
        | \d[\w.]*+ | \w++ | (?!--|/\*)[^\s;] ) \s*+
    | --[^\n]*+ | /\*.*?(?:\*/|\Z) | \s++""",
    re.VERBOSE | re.DOTALL,
)
_PER_RUN = re.compile(
    r"""(?=[\da-f])(?<![\da-z.])(?:
        [\da-f]{8}(?:[-_][\da-f]{4}){3}[-_][\da-f]{12}                                    # a UUID
      | (?:19|20)\d\d[-/_][01]\d[-/_][0-3]\d
        (?:[t\ _]\d\d(?:[:_-]\d\d){0,2}(?:\.\d+)?(?:z|[+-]\d\d(?::?\d\d)?)?)?             # 2026-01-05 02:00:00+00:00
      | (?<=')(?:19|20)\d\d-[01]\d(?=')                                                   # a month
      | 20[1-4]\d[01]\d[0-3]\d(?:[t_]?\d{2,12})?                                          # 20260105T020000
      | (?:1[6-9]|2[01])\d{8}(?:\d{3}){0,3}(?:\.\d+)?                                     # epoch seconds, or finer
      | (?=\d{0,63}[a-f])[\da-f]{16,64}                                                   # a hash
    )(?![\da-f])""",
    re.VERBOSE | re.IGNORECASE,
)
_AFTER_A_NAME = re.compile(
    r"""(?=[tymdh])( te?mp(?:_[a-z]{1,30}){0,4}?_{0,2}(?=[a-f]{0,30}\d)(?=[\da-f]{5})     # orders__dbt_tmp020000123
    | \b(?:year|month|day|hour)\ ?=\ ?'?(?=\d) ) [\da-f]++                                # a partition's day=05
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LIST_OF_DATES = re.compile(rf"(\bin\s*+\(\s*+([a-z]*+\s*+'?{FILLED_IN}'?))(?:\s*+,\s*+\2)++", re.IGNORECASE)
_LIST_OF_LITERALS = re.compile(r"in \( \?(?: , \?)++")
_QUOTES = "'\"`$"
_LITERALS = "'$0123456789"
_HEX_AS_ZERO = bytes.maketrans(b"0123456789abcdefABCDEF", b"0" * 22)


def sql_definition(sql: str) -> Definition:
    """SQL that is too long to read goes by its exact text, and any difference is taken for one of literals."""
    if len(sql) > MAX_SQL:
        return Definition(text_digest(sql), text_digest("too long"))
    return definition_of(tokens_of(without_run_values(sql)))


def definition_of(tokens: list[str]) -> Definition:
    shape = ["?" if token[0] in _LITERALS else token for token in tokens]
    return Definition(text_digest(" ".join(tokens)), text_digest(_LIST_OF_LITERALS.sub("in ( ?", " ".join(shape))))


def without_run_values(sql: str) -> str:
    """The SQL with FILLED_IN for each date, time, run id and number of a temporary table, or list of them."""
    plain = _PER_RUN.sub(FILLED_IN, sql) if _may_have_a_date_or_id(sql) else sql
    if FILLED_IN in plain:
        plain = _LIST_OF_DATES.sub(r"\1", plain)
    return _AFTER_A_NAME.sub(rf"\g<1>{FILLED_IN}", plain) if _may_have_such_a_name(plain) else plain


def run_values(sql: str) -> list[str]:
    """What `without_run_values` would take out."""
    patterns = [_PER_RUN] * _may_have_a_date_or_id(sql) + [_AFTER_A_NAME] * _may_have_such_a_name(sql)
    return [found[0] for pattern in patterns for found in pattern.finditer(sql)]


def tokens_of(sql: str) -> list[str]:
    """The tokens without comments, and in lower case unless they are quoted."""
    return [token if token[0] in _QUOTES else token.lower() for token in _TOKENS.findall(sql) if token]


def text_digest(*texts: str) -> str:
    return blake2b("\0".join(texts).encode(errors="replace"), digest_size=8).hexdigest()


def _may_have_a_date_or_id(sql: str) -> bool:
    """This and the next are many times faster than the patterns, and rule out most queries."""
    hexadecimal = sql.encode(errors="replace").translate(_HEX_AS_ZERO)
    return any(part in hexadecimal for part in (b"00000000", b"0000-00", b"0000/00", b"0000_00"))


def _may_have_such_a_name(sql: str) -> bool:
    words = sql.lower().replace(" =", "=")
    return any(word in words for word in ("tmp", "temp", "year=", "month=", "day=", "hour="))
