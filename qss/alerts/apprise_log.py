"""Apprise's log. It quotes addresses and replies, so it reaches no handler; only the sender of an alert reads it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

_entries: ContextVar[list[tuple[str, str]]] = ContextVar("entries")


@contextmanager
def private_log() -> Iterator[list[tuple[str, str]]]:
    """The level and text of each entry that apprise logs for this block, whatever other threads send meanwhile.

    Apprise's own record misses some: each call adds and removes a handler while other threads go through the list.
    """
    logger = logging.getLogger("apprise")
    logger.propagate = False  # for its child loggers, which no filter here sees
    logger.setLevel(logging.DEBUG)  # where it gives a mail server's answer
    logger.addFilter(_keep)
    token = _entries.set([])
    try:
        yield _entries.get()
    finally:
        _entries.reset(token)


def _keep(record: logging.LogRecord) -> bool:
    with suppress(TypeError, ValueError):  # a plugin's malformed entry must not fail an alert that was sent
        _entries.get([]).append((record.levelname, record.getMessage()))
    return False
