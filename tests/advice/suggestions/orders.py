"""A made-up table of orders, measured by the real profiler, and short ways to ask what is suggested."""

from datetime import timedelta

import numpy as np
import pandas as pd

from ge_actions.profiling.measuring import measure
from qss.documents import operations as op
from tests.world import START

ODD_NAMES = [
    *("Unit Price", "order", "no", "on", "1e3", "null", "名前", "住所", "it's", 'say "hi"', "a: b #c"),
    *("{{ 1 + 1 }}", "{% endraw %}", "{# x", "x; drop table t --"),
]


def orders(days=16, seed=0):
    """About 40 a day, until yesterday. A line's number is unique only within its day."""
    random, frames = np.random.default_rng(seed), []
    for age in range(days, 0, -1):
        size = 40 + age % 3
        columns = {
            "id": np.arange(size) + 100 * (days - age) + 1,
            "line": np.arange(size),
            "day": pd.Timestamp(START.date() - timedelta(days=age)),
            "amount": random.integers(20, 40, size) * 1.5,
            "change": np.resize([-2, 0, 3], size),
            "currency": np.resize(["EUR", "USD"], size),
            "note": [None if row < 2 else "Gift" for row in range(size)],
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def profiled(world, rows, dataset="sales.orders", **options):
    return world.call(op.PROFILE, **measure(rows, dataset, **options).body)


def asked(world, dataset="sales.orders", **query):
    return world.call(op.SUGGEST, id=dataset, **query)


def suggested(world, dataset="sales.orders", **query):
    """By kind and columns, such as `unique line day`."""
    every = asked(world, dataset, **query).suggestions
    return {one.kind if one.kind == "columns" else " ".join([one.kind, *one.columns]): one for one in every}


def remarks(world, dataset="sales.orders", **query):
    return "\n".join(asked(world, dataset, **query).remarks)
