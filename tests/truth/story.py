"""A story is a small warehouse, and the steps that a team takes with it.

Every table has the columns id, region, amount and trail. A bad row is one with a negative amount, and each has its
own. A table adds its name to the trail of the rows that it takes in, so a row says which way it came.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "source",  # loaded by something that reports nothing
    "table",  # replaced by each build
    "append",  # each build adds the new rows
    "view",  # dbt only, as are the next three
    "ephemeral",
    "merge",  # each build replaces the rows that have the same id
    "snapshot",
    "feed",  # Spark only: a source that Spark itself overwrites
    "partitioned",  # Spark only: each build overwrites one region
]

SHAPES = {
    "copy": "select id, region, amount, {trail} from {0} a",
    "cte": "with everything as (select * from {0} b) select id, region, amount, {trail} from everything a",
    "filter": "select id, region, amount, {trail} from {0} a where region = 'eu'",
    "summary": "select max(id) as id, region, min(amount) as amount, {trail} from {0} a group by region, a.trail",
    "no_amount": "select id, region, id * 10 as amount, {trail} from {0} a where id > 0",
    "union": "select id, region, amount, {trail} from {0} a union all select id, region, amount, {trail} from {1} a",
    "lookup": "select a.id, coalesce(b.region, a.region) as region, a.amount, {trail} "
    "from {0} a left join {1} b on a.id = b.id",
}


@dataclass(frozen=True)
class Table:
    name: str
    kind: Kind
    parents: tuple[str, ...] = ()
    shape: str = "copy"
    test: Literal["column", "singular", "warning"] | None = None
    """How its amounts are tested. A singular test names no column, and only a warning is not of severity error."""

    @property
    def amount_from(self) -> tuple[str, ...]:
        """The parents whose amounts it reads."""
        return {"no_amount": (), "lookup": self.parents[:1]}.get(self.shape, self.parents)

    @property
    def is_computed(self) -> bool:
        """Whether it keeps no rows, and so shows its parents' as they are now."""
        return self.kind in ("view", "ephemeral")

    def query(self, relation: Callable[[str], str]) -> str:
        trail = f"a.trail || ' {self.name}' as trail"
        return SHAPES[self.shape].format(*map(relation, self.parents), trail=trail)


@dataclass(frozen=True)
class Step:
    """One thing that the team does.

    `load T` adds a good row to a source, `spoil T` adds a bad one, and `mend T` corrects a table's rows in place.
    `dbt ...` is a dbt command. Spark has `write T...` in each table's own way, `overwrite T...` and `check T...`.
    `write-folder` is a `write` that addresses a partition by its folder.
    """

    command: str
    typo_in: str | None = None
    """A model whose SQL is wrong during this step."""
    missing: str | None = None
    """A table that cannot be read during this step."""
    holds: str = ""
    allows: str = ""
    """Tables for which a rule of the gate settles the answer after this step, where their rows do not."""

    def __str__(self) -> str:
        mishap = (self.typo_in and f"a typo in {self.typo_in}") or (self.missing and f"{self.missing} missing")
        return f"{self.command}, with {mishap}" if mishap else self.command


@dataclass(frozen=True)
class Story:
    name: str
    tool: Literal["dbt", "spark"]
    tables: tuple[Table, ...]
    """Parents come before their children."""
    steps: tuple[Step, ...]
    reports: Literal["plain", "gx", "assertions"] | None = None
    """How a Spark story's checks are reported."""
    in_catalog: bool = False
    """Whether Spark writes named tables, and not paths."""

    def __getitem__(self, name: str) -> Table:
        return next(table for table in self.tables if table.name == name)


def table(name: str, kind: Kind, parents: str = "", shape: str = "copy", test=None) -> Table:
    return Table(name, kind, tuple(parents.split()), shape, test)


def steps(*listed: str | Step) -> tuple[Step, ...]:
    return tuple(Step(one) if isinstance(one, str) else one for one in listed)


def first_rows() -> list[tuple[int, str, int]]:
    return [(1, "eu", 10), (2, "us", 20), (3, "eu", 30)]


def new_row(number: int, bad: bool) -> tuple[int, str, int]:
    """The row that the step of this number adds. Its id is the highest so far, so increments pick it up."""
    return 100 + number, "us" if number % 3 == 0 else "eu", -number if bad else number
