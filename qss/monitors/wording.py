"""An outlier in words."""

import math

from qss.model.profiles import Metric, Outlier, Sensitivity


def describe(outlier: Outlier, sensitivity: Sensitivity) -> str:
    """Such as `rows: 4,210, where Tuesdays have 9,000 to 11,500`."""
    subject = outlier.metric if outlier.column is None else f"{outlier.metric} of {outlier.column}"
    if outlier.metric in ("schema", "lateness"):
        return f"{subject}: {outlier.note}"
    band = outlier.bands.get(sensitivity) or next(iter(outlier.bands.values()))
    for digits in range(3, 17):  # as few as tell the value from the band's ends
        value, low, high = (number_text(outlier.metric, number, digits) for number in (outlier.value, *band))
        if value not in (low, high):
            break
    expected = low if low == high else f"{low} or more" if band.high >= 2**63 else f"{low} to {high}"
    return f"{subject}: {value}, where {outlier.note} have {expected}"


def number_text(metric: Metric, number: float, digits: int = 4) -> str:
    if metric == "rows":
        return f"{number:,.0f}"
    if metric.endswith("_share"):
        return f"{_rounded(100 * number, digits - 2)}%"
    if number and not 1e-6 < abs(number) < 1e15:
        return f"{number:.{digits}g}"
    decimals = max(digits - 1 - math.floor(math.log10(abs(number))), 0) if number else 0
    return _rounded(number, decimals) + (" s" if metric == "duration" else "")


def _rounded(number: float, decimals: int) -> str:
    text = f"{number:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text
