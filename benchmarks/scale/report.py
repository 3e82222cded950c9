"""The table of figures, printed a row at a time."""

from typing import NamedTuple

HEADER = "| work | datasets | figure | baseline | ratio | target | |\n|---|---|---|---|---|---|---|"


class Target(NamedTuple):
    text: str
    is_met: bool


def at_most(limit: float, value: float, unit: str = "") -> Target:
    return Target(f"at most {limit:,g} {unit}".strip(), value <= limit)


def at_least(limit: float, value: float) -> Target:
    return Target(f"at least {limit:.2g}", value >= limit)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{0 if seconds >= 0.01 else 1}f} ms"


def row(work: str, size: int, figure: str, baseline: str, ratio: float, *targets: Target) -> None:
    """Print a row. It has no target at a size for which none is set."""
    wanted = "; ".join(target.text for target in targets)
    outcomes = "; ".join("met" if target.is_met else "missed" for target in targets)
    print(f"| {work} | {size:,} | {figure} | {baseline} | {ratio:.3g} | {wanted} | {outcomes} |", flush=True)
