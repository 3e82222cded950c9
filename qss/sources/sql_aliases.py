"""The names in a query that look like its inputs' columns, and very likely are not.

A column map reads them, since a hold must not miss a column. Advice must not name them.
"""

import re

from qss.model.limits import MAX_SQL
from qss.sources.sql_text import tokens_of

_BARE_FUNCTION = re.compile(r"current_\w+|session_user|localtime(stamp)?|sysdate|systimestamp|rownum")
_TIME_UNIT = re.compile(r"(iso)?(year|week)|quarter|month|day(ofweek|ofyear)?|hour|minute|(milli|micro|nano)?second")


def aliases_in(sql: str) -> set[str]:
    """The aliases of its tables and of its own columns, its functions with no brackets, and its units of time."""
    tokens = [token.strip('"`').lower() for token in tokens_of(sql[:MAX_SQL])]
    seen, aliases = set[str](), set[str]()
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        is_new_name = before == "as" and token not in seen
        is_unit = (before, after) in (("(", ","), (",", ")")) and _TIME_UNIT.fullmatch(token)
        if after == "." or is_new_name or is_unit or _BARE_FUNCTION.fullmatch(token):
            aliases.add(token)
        seen.add(token)
    return {name for name in aliases if name.isidentifier()}
