"""Seeded histories of a few tables, and the documents that tell them."""

import random
from typing import NamedTuple

from tests.events import DB, changed, event, job
from tests.world import hours

TABLES = [f"{domain}.t{domain}{number}" for domain in "abc" for number in range(2)]
COLUMNS = "xyz*"


class Check(NamedTuple):
    columns: str
    gating: bool
    dimension: str = "validity"
    also_reads: str | None = None


CHECKS = {
    "x is set": Check("x", gating=True),
    "y and z agree": Check("yz", gating=True),
    "x is unique": Check("x", gating=True, dimension="uniqueness"),
    "y is known": Check("y", gating=True, also_reads="b.tb1"),
    "y is small": Check("y", gating=False),
    "z is small": Check("z", gating=False),
    "enough rows": Check("", gating=False),
}


class Terms(NamedTuple):
    domain: str
    hold_below: int = 60
    hold_unexposed: bool = True
    wants_checks: bool = False

    def __str__(self):
        rules = {"hold_below": self.hold_below, "hold_unexposed": self.hold_unexposed}
        return f"{self.domain}: {rules | {'hold_on': ['unverified'] * self.wants_checks}}"


class Build(NamedTuple):
    table: str
    kind: str
    inputs: dict
    """Each with its pairs of columns; with no map, None."""

    def edges(self):
        for name, pairs in self.inputs.items():
            for column, target in [("*", "*"), *(pairs or [(column, "*") for column in COLUMNS])]:
                yield (name, column), (self.table, target)


class Result(NamedTuple):
    table: str
    check: str
    passed: bool
    partition: str | None = None


class Failure(NamedTuple):
    table: str
    check: Check
    bad_from: float
    bad_until: float

    @property
    def places(self):
        columns = self.check.columns if self.check.dimension == "validity" else ""
        return {(self.table, column) for column in columns or "*"}


class Verdict(NamedTuple):
    holds: bool
    trust: float | None
    blockers: set
    exposed_to: set
    risks: dict


class Drop(NamedTuple):
    table: str


class Rename(NamedTuple):
    table: str


def generate(chance: random.Random, length=30):
    """A table keeps its kind. Its job is rewired now and then, unless the table has been renamed."""
    has_cycles, share_mapped = chance.random() < 0.4, chance.choice([0, 0.7, 0.7, 0.7, 1])
    kinds = {table: chance.choice(["overwrite", "overwrite", "append", "view"]) for table in TABLES}
    checked = {table: chance.sample(sorted(CHECKS), 3) for table in TABLES}

    def wire(table):
        others = [one for one in TABLES if one != table] if has_cycles else TABLES[: TABLES.index(table)]
        pairs = [(column, target) for column in "xyz" for target in "xyz"]
        is_mapped = chance.random() < share_mapped
        return {
            name: {*chance.sample(pairs, 2), *[("z", "*")] * (chance.random() < 0.15)} if is_mapped else None
            for name in chance.sample(others, min(len(others), chance.choice([1, 1, 2])))
        }

    jobs = {table: wire(table) for table in TABLES}
    history = [Build(table, kinds[table], jobs[table]) for table in TABLES]
    failing, moved = [], set()
    for _ in range(length):
        table, roll = chance.choice(TABLES), chance.random()
        if roll < 0.45:
            if chance.random() < 0.2 and table not in moved:
                jobs[table] = wire(table)
            refreshes = kinds[table] == "append" and chance.random() < 0.25
            history.append(Build(table, "overwrite" if refreshes else kinds[table], jobs[table]))
        elif roll < 0.62 and failing:
            history.append(failing.pop(chance.randrange(len(failing)))._replace(passed=True))
        elif roll < 0.95:
            partition = chance.choice([None, None, "mon", "tue"])
            history.append(result := Result(table, chance.choice(checked[table]), chance.random() < 0.65, partition))
            failing += [result] * (not result.passed)
        elif table not in moved:
            moved.add(table)
            history.append(chance.choice([Drop, Rename])(table))
    return history


def documents(history, chance: random.Random):
    """One for each event, a minute apart. A result spells its table in any of the ways that fit it."""
    names = {table: table for table in TABLES}
    for tick, one in enumerate(history):
        name, at = names[one.table], (tick - len(history)) / 60
        if isinstance(one, Result):
            check, schema_name, table = CHECKS[one.check], *name.split(".")
            spelt = chance.choice([name, name.upper(), f"{DB}/{name}", f'"{schema_name}"."{table}"', table])
            said = {"name": one.check, "status": "passed" if one.passed else "failed", **check._asdict()}
            said |= {"columns": list(check.columns)}
            yield {"dataset": spelt, "time": hours(at), "partition": one.partition, "partial": True, "checks": [said]}
        elif isinstance(one, Build):
            yield _run(one, names, at)
        elif isinstance(one, Drop):
            yield event([], [changed(name, "DROP")], job=f"drop {name}", at=at)
        else:
            names[one.table] = f"{name}_renamed"
            yield event([], [changed(names[one.table], "RENAME", name)], job=f"rename {name}", at=at)


def _run(build, names, at):
    output = names[build.table]
    feeds = [f"{names[name]}:{a}>{b}" for name, pairs in build.inputs.items() for a, b in sorted(pairs or ())]
    said = job(output, *feeds) if feeds else event([names[name] for name in build.inputs], [output])
    said |= {key: value for key, value in event(at=at, job=build.table).items() if key not in ("inputs", "outputs")}
    facets = said["outputs"][0]["facets"]
    if build.kind == "view":
        facets["datasetType"] = {"datasetType": "VIEW"}
    elif build.kind == "overwrite":
        facets |= changed(output, "OVERWRITE")["facets"]
    else:
        said["job"]["facets"] = {"sql": {"query": "insert into t select 1"}}
    return said
