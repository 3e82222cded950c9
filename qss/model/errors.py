"""The one family of exceptions. The API and the command line each translate it once."""

from collections.abc import Iterable
from difflib import get_close_matches


class QssError(Exception):
    """The base of all QSS errors. Its message is one line that names the cause, fit to show to a user."""

    code = "error"


class InvalidInput(QssError):
    code = "invalid_input"


class TooLarge(InvalidInput):
    code = "too_large"


class Unauthenticated(QssError):
    code = "unauthenticated"


class Forbidden(QssError):
    code = "forbidden"


class NotFound(QssError):
    code = "not_found"


class Ambiguous(QssError):
    code = "ambiguous_name"


class Unavailable(QssError):
    """Something that we depend on did not answer. The same call may work later."""

    code = "unavailable"


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt word; empty when nothing is close."""
    close = get_close_matches(word, list(known), n=1)
    return f"; did you mean {close[0]!r}?" if close else ""
