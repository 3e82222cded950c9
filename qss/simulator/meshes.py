"""A dense mesh at rest, as records, for the Atlas benchmark and the tests of faults."""

import random
from collections.abc import Iterator
from datetime import datetime
from functools import reduce

from qss.model.records import Check, Edge, Result
from qss.model.sources.intake import Records

DOMAINS = 20
PARENTS = 12
CHECKS = 10


def random_mesh(size: int, now: datetime) -> Records:
    return reduce(Records.add, mesh_parts(size, now))


def mesh_parts(size: int, now: datetime, part: int = 10_000) -> Iterator[Records]:
    """Each dataset reads 12 earlier ones, half of them nearby. One edge in 200 points back, which makes cycles.

    5% of the datasets fail up to four of their 10 checks.
    """
    chance = random.Random(1)
    for start in range(0, size, part):
        numbers = range(start, min(start + part, size))
        edges: set[tuple[int, int]] = set()
        while len(edges) < len(numbers) * PARENTS:
            downstream = chance.choice(numbers) or 1
            upstream = chance.randrange(max(downstream - 200, 0) if chance.random() < 0.5 else 0, downstream)
            edges.add((downstream, upstream) if chance.random() < 0.005 else (upstream, downstream))
        results = [_result(number, now, chance) for number in numbers]
        yield Records(results=results, edges=[Edge(name_of(up), name_of(down)) for up, down in sorted(edges)])


def name_of(number: int) -> str:
    return f"domain{number % DOMAINS:02}.warehouse.table_{number:07}"


def _result(dataset: int, now: datetime, chance: random.Random) -> Result:
    failing, rows = chance.randint(1, 4) if chance.random() < 0.05 else 0, chance.randrange(1_000, 1_000_000)
    checks = [
        Check(
            name=f"expect_column_values_to_not_be_null(column_{number})",
            columns=(f"column_{number}",),
            status="failed" if number < failing else "passed",
            type="expect_column_values_to_not_be_null",
            dimension="completeness",
            rows_checked=rows,
            rows_failed=chance.randrange(1, 1_000) if number < failing else 0,
        )
        for number in range(CHECKS)
    ]
    return Result(f"{chance.getrandbits(128):032x}", name_of(dataset), "nightly", now, now, checks)
