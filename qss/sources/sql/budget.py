"""The limits on one query. They count work and not seconds, so that every machine gives the same answer."""

import sys
from collections.abc import Callable
from inspect import CO_GENERATOR
from types import FrameType
from typing import TypeVar

from qss.model.limits import MAX_SQL_STEPS

MAX_TOKENS = 50_000
MAX_DEPTH = 20
"""How deeply brackets and CASE expressions may be nested."""
NODES_PER_TOKEN = 8
"""The most nodes that the parser may build for each token. It builds about one, unless it backtracks."""
CALLS_PER_TOKEN = 200
"""The most calls that the parser may make for each token. It makes about 25."""
_CALLS_OF_ANY_PARSE = 50_000

Outcome = TypeVar("Outcome")


class Unproven(Exception):
    """The query has no column map. The message says why."""


class _Stopped(BaseException):
    """Ends a call into sqlglot, which would catch an Exception and try another way."""


class Budget:
    """The steps that one query may take. A step is a call in the parser, or expands, looks up or traces a column."""

    def __init__(self, steps: int = MAX_SQL_STEPS) -> None:
        self.limit, self.spent = min(steps, MAX_SQL_STEPS), 0

    @property
    def is_exceeded(self) -> bool:
        return self.spent > self.limit

    def spend(self, steps: int) -> None:
        self.spent += steps
        if self.spent > self.limit:
            raise Unproven("too many columns")

    def run_parser(self, parse: Callable[[], Outcome], tokens: int) -> Outcome:
        """Call into sqlglot, and stop it when the steps run out.

        It backtracks, copies subtrees and parses quoted types anew, each of which can double with every level of a
        short query. It has no limit that covers those, and a trace function is the one way to stop it in any thread.
        """
        limit = min(self.limit, self.spent + _CALLS_OF_ANY_PARSE + CALLS_PER_TOKEN * tokens)

        def count(frame: FrameType, _event: str, _argument: object) -> None:
            self.spent += 1
            if self.spent > limit and _can_be_stopped(frame):
                raise _Stopped

        earlier = sys.gettrace()
        sys.settrace(count)
        try:
            return parse()
        except _Stopped:
            raise Unproven("it takes too many steps") from None
        finally:
            sys.settrace(earlier)


def _can_be_stopped(frame: FrameType) -> bool:
    """Python ignores an exception in a finaliser or in a generator that is being closed, and then traces no more."""
    return frame.f_globals.get("__name__", "").startswith("sqlglot") and not frame.f_code.co_flags & CO_GENERATOR
