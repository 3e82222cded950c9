"""Makes names from outside fit to stand in an alert."""

import re

from qss.model.words import MENTION

LONGEST_NAME = 200

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_FIT_FOR_A_TITLE = re.compile(r"(?!.*=\?)[\w .:/@=+-]{1,100}")


def short(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else name[:LONGEST_NAME] + "..."


def for_title(name: str, otherwise: str) -> str:
    """A name with odd characters is left out, because chat services read titles as markup."""
    return inert(name) if _FIT_FOR_A_TITLE.fullmatch(name) else otherwise


def inert(line: str) -> str:
    """Escape control characters and @-mentions, so that a name cannot start a new line or ping a whole channel."""
    return MENTION.sub("@\u200b", _CONTROL.sub(lambda found: ascii(found[0])[1:-1], line))
