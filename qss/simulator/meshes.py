"""Large meshes that exist only as records, for the benchmarks."""

import random
from datetime import datetime

from qss.model.intake import Records
from qss.model.records import Check, Edge, Result

DOMAINS = 20


def random_mesh(size: int, now: datetime, parents: int = 12, checks: int = 10, seed: int = 1) -> Records:
    """Each dataset reads earlier ones, half of them nearby. One edge in 200 points back, which makes cycles.

    5% of the datasets fail some checks, and one failure in 20 is gating.
    """
    chance = random.Random(seed)
    names = [f"domain{number % DOMAINS:02}.warehouse.table_{number:07}" for number in range(size)]
    edges: set[tuple[int, int]] = set()
    while len(edges) < size * parents:
        downstream = chance.randrange(1, size)
        upstream = chance.randrange(max(downstream - 200, 0) if chance.random() < 0.5 else 0, downstream)
        edges.add((downstream, upstream) if chance.random() < 0.005 else (upstream, downstream))

    results = []
    for name in names:
        failing = chance.randint(1, 4) if chance.random() < 0.05 else 0
        gating = chance.random() < 0.05
        suite = [
            Check(
                name=f"expect_column_values_to_not_be_null(column_{number})",
                columns=(f"column_{number}",),
                status="failed" if number < failing else "passed",
                type="expect_column_values_to_not_be_null",
                dimension="completeness",
                gating=gating and number == 0,
                rows_checked=chance.randrange(1_000, 1_000_000),
                rows_failed=chance.randrange(1, 1_000) if number < failing else 0,
            )
            for number in range(checks)
        ]
        results.append(Result(f"{chance.getrandbits(128):032x}", name, "nightly", now, now, suite))
    return Records(results=results, edges=[Edge(names[up], names[down]) for up, down in sorted(edges)])
