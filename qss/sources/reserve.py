"""The work that many queries may take together. It stands apart from `sql`, which is slow to import."""

from dataclasses import dataclass

from qss.model.limits import MAX_SQL_STEPS

STEPS_PER_CHARACTER = 10
"""What a query may take without the reserve. Ordinary SQL takes about 4."""
_STEPS_OF_ANY_QUERY = 1_000


class OutOfReserve(Exception):
    """A query needs more of the reserve than is left. With a full one it may yet get a map."""


@dataclass
class Reserve:
    """The steps that the queries of one upload, pull or scoring run share, once each has spent what its length allows.

    So short and costly queries do not add up to a stall, and take nothing from the ordinary ones beside them. What a
    query leaves of its own is added, so the reserve grows with a project.
    """

    steps: int = MAX_SQL_STEPS

    def available_to(self, sql: str) -> int:
        return _own_steps(sql) + self.steps

    def charge(self, sql: str, steps: int) -> None:
        self.steps = max(self.available_to(sql) - steps, 0)


def _own_steps(sql: str) -> int:
    return _STEPS_OF_ANY_QUERY + STEPS_PER_CHARACTER * len(sql)
