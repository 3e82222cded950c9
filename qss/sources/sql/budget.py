"""The limits on one query. They count work and not seconds, so that every machine gives the same answer."""

MAX_TOKENS = 50_000
MAX_DEPTH = 20
"""How deeply brackets and CASE expressions may be nested."""
NODES_PER_TOKEN = 8
"""The most nodes that the parser may build for each token. It builds about one, unless it backtracks."""
MAX_STEPS = 500_000


class Unproven(Exception):
    """The query has no column map. The message says why."""


class Budget:
    """The steps left for following a query's columns. A step expands, looks up or traces one column."""

    def __init__(self) -> None:
        self._left = MAX_STEPS

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise Unproven("too many columns")
