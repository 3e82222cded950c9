"""What a tool said about a failure. It is only shown to people: no score, hold or result's id depends on it."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

Counted = Literal["all", "filtered", "limited", "custom", "values"]
"""What the number that a dbt test reports is.

| `all`      | the count of all that its query returns                           |
| `filtered` | the same, of the rows that its `where` selects                    |
| `limited`  | the same, up to its `limit`                                       |
| `custom`   | some other count, by its `fail_calc`                              |
| `values`   | a `fail_calc` such as `max(salary)`, which may be a row's value   |
"""


class Detail(NamedTuple):
    """It is stored as an array, so add fields at the end."""

    message: str | None = None
    """The tool's own, if it is known to hold no row values."""
    number: int | None = None
    counted: Counted | None = None
    """None if the number is no count of a query's results, or there is no number."""
    file: str | None = None
    """Where the test, or the model that did not build, is defined."""
    selectors: tuple[str, ...] = ()
    """What dbt must select to run it again."""
    source: str | None = None
    """The name that its dbt project was given with --source, if that is not its own."""

    @classmethod
    def from_stored(cls, stored: Sequence[Any]) -> "Detail":
        detail = cls(*stored)
        return detail._replace(selectors=tuple(detail.selectors))
