"""Keeps one dataset's bad record from stopping the work on all the others."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

_FROM_DATA = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
"""What a stored value can make a rule raise. An outage is none of these, and still stops the whole run."""


@contextmanager
def setting_aside(what: str | None) -> Iterator[None]:
    """Go on after the block if a record breaks it, and log that if `what` is given. What follows must be cautious."""
    try:
        yield
    except _FROM_DATA:
        if what:
            log.exception("set aside: %s", what)
