"""A whole evaluation, with a company on each core."""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from math import ceil
from multiprocessing import get_context

from qss.simulator.company.faults import KINDS
from qss.simulator.company.nights import NIGHTS
from qss.simulator.evaluation.cases import make_world
from qss.simulator.evaluation.judging import Rows, judge
from qss.simulator.evaluation.report import Findings


def evaluate(
    incidents: int, size: int, seed: int = 0, progress: Callable[[str], None] = lambda _: None, nights: int = NIGHTS
) -> Findings:
    """Each company has one fault of each kind, until there are `incidents` of them."""
    companies, rows = ceil(incidents / len(KINDS)), Rows()
    work = partial(_evaluate_company, incidents=incidents, size=size, seed=seed, nights=nights)
    progress(f"0 of {companies} companies")
    # Not forked: this process may have threads.
    with ProcessPoolExecutor(min(companies, os.cpu_count() or 1), get_context("spawn")) as pool:
        for done, found in enumerate((pool.map if companies > 1 else map)(work, range(companies)), 1):
            rows.extend(found)
            progress(f"{done} of {companies} companies")
    return Findings(rows)


def _evaluate_company(number: int, incidents: int, size: int, seed: int, nights: int) -> Rows:
    return judge(make_world(seed, number, size, KINDS[: incidents - number * len(KINDS)], nights))
