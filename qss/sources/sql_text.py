"""Digests of SQL that ignore its layout, its comments, and what a scheduler fills in for each run.

It goes by regular expressions, so it takes any dialect and needs no parser, which is slow to import.
"""

import re
from hashlib import blake2b

from qss.model.definitions import Definition

FILLED_IN = "00000000"
"""Takes the place of a date or an id. It is valid in a string, as a number, and within a name."""

_TOKENS = re.compile(
    r"""\s*+(?: --[^\n]*+ | /\*.*?(?:\*/|\Z)
    | ( '\\'(?!') | '(?:[^'\\]++|\\.)*+'? | "[^"]*+"? | `[^`]*+`? | \$\$.*?(?:\$\$|\Z) | \d[\w.]*+ | \w++ | [^\s;] )
    | ; | \Z )""",
    re.VERBOSE | re.DOTALL,
)
_PER_RUN = re.compile(
    r"""(?=[\da-f])(?<![\da-z.])(?:
        [\da-f]{8}(?:[-_][\da-f]{4}){3}[-_][\da-f]{12}                                    # a UUID
      | (?:19|20)\d\d[-/_][01]\d[-/_][0-3]\d
        (?:[t\ _]\d\d(?:[:_-]\d\d){0,2}(?:\.\d+)?(?:z|[+-]\d\d(?::?\d\d)?)?)?             # 2026-01-05 02:00:00+00:00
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
_QUOTES = "'\"`$"
_LITERALS = "'$0123456789"


def sql_definition(sql: str) -> Definition:
    return definition_of(tokens_of(without_run_values(sql)))


def definition_of(tokens: list[str]) -> Definition:
    shape = ["?" if token[0] in _LITERALS else token for token in tokens]
    return Definition(text_digest(" ".join(tokens)), text_digest(" ".join(shape)))


def without_run_values(sql: str) -> str:
    """The SQL with FILLED_IN for each date, time, run id and number of a temporary table."""
    return _AFTER_A_NAME.sub(rf"\g<1>{FILLED_IN}", _PER_RUN.sub(FILLED_IN, sql))


def run_values(sql: str) -> list[str]:
    """What `without_run_values` would take out."""
    return [found[0] for pattern in (_PER_RUN, _AFTER_A_NAME) for found in pattern.finditer(sql)]


def tokens_of(sql: str) -> list[str]:
    """The tokens without comments, and in lower case unless they are quoted."""
    return [token if token[0] in _QUOTES else token.lower() for token in _TOKENS.findall(sql) if token]


def text_digest(*texts: str) -> str:
    return blake2b("\0".join(texts).encode(errors="replace"), digest_size=8).hexdigest()
