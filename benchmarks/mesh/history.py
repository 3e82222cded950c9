"""The tables of the benchmark mesh, and what happened to each in the last week."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from random import Random
from typing import Literal, NamedTuple

NAMESPACE = "hive://metastore"
DOMAINS = [f"domain{number:02}" for number in range(20)]
COLUMNS = [f"column_{number:02}" for number in range(12)]
LAYERS = 8
NIGHTS = 7
PROFILED_NIGHTS = 28
GATING_CHECKS = 9
"""Checks 0 to 8 are gating, each on the column of its number. Check 9 only warns."""
WARNING_CHECK = 9
MAP_VARIANTS = 64

Fate = Literal["sound", "open", "mended", "recovering", "warning"]

_FAILS_ON: dict[Fate, int] = {"open": NIGHTS - 1, "mended": 3, "recovering": NIGHTS - 1, "warning": NIGHTS - 1}


class Table(NamedTuple):
    name: str
    """Without the namespace, as results give it."""
    layer: int
    inputs: list[str]
    map_variant: int | None
    """Picks its job's column map, if it has one."""
    checked: bool
    fate: Fate
    weak_check: int
    """The check that fails, if its fate is to have a failure."""
    anomaly: str | None
    """What is unusual in its newest profile: `rows`, or a column."""


class Run(NamedTuple):
    """One build of a table. If the table is checked, a result follows."""

    number: int
    finished_at: datetime
    checked_at: datetime
    failing_check: int | None


@dataclass(frozen=True)
class History:
    """Any table can be worked out from its number alone, so a client needs no copy of the mesh."""

    size: int
    now: datetime
    failure_every: int = 1_000
    """One table in this many has each kind of gating failure, and ten times as many a warning, or an anomaly."""
    seed: int = 1

    @property
    def width(self) -> int:
        """The tables in a layer. The first layer reads nothing."""
        return -(-self.size // LAYERS)

    def table(self, number: int) -> Table:
        chance, layer = Random(self.seed << 32 | number), number // self.width
        above = range(max(layer - 2, 0) * self.width, layer * self.width)
        inputs = sorted(map(name_of, chance.sample(above, min(chance.randint(1, 4), len(above)))))
        variant = chance.randrange(MAP_VARIANTS) if inputs and chance.random() < 0.7 else None
        fate = self._fate(number)
        weak_check = WARNING_CHECK if fate == "warning" else chance.randrange(GATING_CHECKS)
        checked = fate != "sound" or chance.random() < 0.5
        is_anomalous = chance.random() < 10 / self.failure_every
        anomaly = chance.choice(["rows", *COLUMNS[1:4]]) if is_anomalous else None
        return Table(name_of(number), layer, inputs, variant, checked, fate, weak_check, anomaly)

    def any_job(self, chance: Random) -> Table:
        return self.table(chance.randrange(self.width, self.size))

    def runs(self, table: Table) -> list[Run]:
        """Oldest first."""
        return _runs(self.now, table.layer, table.fate, table.weak_check)

    def _fate(self, number: int) -> Fate:
        # Even spacing gives a small mesh every kind. The shift spreads each kind over the domains.
        period, place = divmod(number, self.failure_every)
        fates: list[Fate] = ["open", "mended", "recovering"]
        place = (place - 7 * period) % self.failure_every
        return fates[place] if place < len(fates) else "warning" if place < len(fates) + 10 else "sound"


def name_of(number: int) -> str:
    return f"{DOMAINS[number % len(DOMAINS)]}.table_{number:07}"


def number_of(name: str) -> int:
    return int(name.rpartition("_")[2])


def id_of(name: str) -> str:
    return f"{NAMESPACE}/{name}"


@cache
def column_sources(inputs: int, variant: int) -> list[tuple[int, str]]:
    """For each column of a job's output, the input and the column that it copies. Every input is also joined on."""
    chance = Random(variant)
    return [(chance.randrange(inputs), chance.choice(COLUMNS)) for _ in COLUMNS]


@cache
def _runs(now: datetime, layer: int, fate: Fate, weak_check: int) -> list[Run]:
    """Each layer is built an hour after the one above. A recovering table was built once more, and alone."""
    times = [now - timedelta(days=NIGHTS - 1 - night, hours=12 - layer) for night in range(NIGHTS)]
    times += [now - timedelta(hours=2)] if fate == "recovering" else []
    return [
        Run(number, time, time + timedelta(minutes=10), weak_check if _FAILS_ON.get(fate) == number else None)
        for number, time in enumerate(times)
    ]
