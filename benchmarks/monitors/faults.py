"""The faults that are put into one day's rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype, is_string_dtype

from benchmarks.monitors.feeds import DAY

Random = np.random.Generator


class Faulted(NamedTuple):
    rows: pd.DataFrame
    column: str | None


Fault = Callable[[pd.DataFrame, Random], Faulted | None]
"""Returns None if it can change nothing in these rows."""


def _lost(share: float) -> Fault:
    return lambda rows, random: Faulted(rows.sample(frac=1 - share, random_state=random), None)


def _repeated(share: float) -> Fault:
    return lambda rows, random: Faulted(pd.concat([rows, rows.sample(frac=share, random_state=random)]), None)


def _in_column(fits: Callable[[pd.Series], bool], change: Callable[[pd.Series], object], share: float = 1) -> Fault:
    """Changes a share of the rows in one column, chosen at random among those where that makes a difference."""

    def fault(rows: pd.DataFrame, random: Random) -> Faulted | None:
        chosen = random.permutation(len(rows)) < round(share * len(rows))
        for name in random.permutation(rows.columns.drop(DAY)).tolist():
            values = rows[name]
            if values.notna().any() and fits(values.dropna()):
                changed = values.mask(chosen, change(values))
                if not ((changed == values) | (changed.isna() & values.isna())).all():
                    return Faulted(rows.assign(**{name: changed}), name)
        return None

    return fault


def _nulls(share: float) -> Fault:
    return _in_column(lambda values: True, lambda values: np.nan, share)


def _other_case(values: pd.Series) -> pd.Series:
    return values.str.lower() if values.dropna().str.isupper().mean() > 0.5 else values.str.upper()


MAIN: dict[str, Fault] = {
    "half the rows lost": _lost(0.5),
    "loaded twice": _repeated(1),
    "15% nulls": _nulls(0.15),
    "a column all null": _nulls(1),
    "a unit times 100": _in_column(is_numeric_dtype, lambda values: values * 100),
    "30% zeros": _in_column(is_numeric_dtype, lambda values: 0, 0.3),
    "letter case changed": _in_column(is_string_dtype, _other_case),
    "20% placeholder text": _in_column(is_string_dtype, lambda values: "N/A", 0.2),
}
SUBTLE: dict[str, Fault] = {
    "a quarter of the rows lost": _lost(0.25),
    "a tenth loaded twice": _repeated(0.1),
    "5% nulls": _nulls(0.05),
    "a unit times 2.2": _in_column(is_numeric_dtype, lambda values: values * 2.2),
    "a tenth of the values times 100": _in_column(is_numeric_dtype, lambda values: values * 100, 0.1),
    "a tenth of the signs flipped": _in_column(is_numeric_dtype, lambda values: -values, 0.1),
    "a column stuck on one value": _in_column(lambda values: True, lambda values: values.dropna().iloc[0]),
    "text cut to half its length": _in_column(
        is_string_dtype, lambda values: values.str[: max(int(values.str.len().mean() / 2), 1)]
    ),
}
