"""The usual rule: a value is unusual if it is over three standard deviations from the mean of the last two weeks."""

import pandas as pd

from qss.model.profiles import Profile
from qss.monitors.history import numbers_of

_DAYS = 14


def scores(profiles: list[Profile]) -> list[dict[str | None, float]]:
    """For each day and column, the largest z-score of its metrics. The table's own are under None."""
    numbers = [numbers_of(profile) for profile in profiles]
    measures = list({measure: None for day in numbers for measure in day})
    values = pd.DataFrame([[day.get(measure) for measure in measures] for day in numbers], dtype=float)
    before = values.rolling(_DAYS, min_periods=_DAYS // 2)
    apart = (values - before.mean().shift()).abs()
    z_scores = (apart / before.std().shift()).where(apart > 1e-9, 0).fillna(0)
    columns = list({measure.column: None for measure in measures})
    largest = z_scores.T.groupby(lambda at: columns.index(measures[at].column)).max().T
    return [dict(zip(columns, day, strict=True)) for day in largest.to_numpy().tolist()]
