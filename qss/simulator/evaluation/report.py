"""The figures of an evaluation, as the tables of docs/evaluation.md."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qss.simulator.company.faults import IN_CODE, KINDS
from qss.simulator.company.nights import ALL_REBUILT, CLEAN, FAULT, HALF_REBUILT, NIGHTLY_REBUILT
from qss.simulator.evaluation.judging import AT_RANDOM, GAPS, GX_ALONE, NO_PROFILES, PROFILES, Rows

_RESAMPLES = 2_000
_ONE_FAULT = f"stage == '{FAULT}' and faults == 1"


class Figure(NamedTuple):
    """The share of some rows in which a column is true."""

    title: str
    rows: str
    among: str
    counted: str
    needs_qss: bool = False


DAMAGED_FLAGGED = Figure("damaged tables flagged", "tables", "damaged", "flagged")
SOUND_FLAGGED = Figure("sound tables flagged, less `not_yet`", "tables", "not damaged and not not_yet", "flagged")
NOT_YET = Figure("sound tables that are only `not_yet` exposed", "tables", "not damaged", "not_yet", True)
DAMAGED_HELD = Figure("damaged tables held", "tables", "damaged", "held", True)
SOUND_HELD = Figure("sound tables held", "tables", "not damaged", "held", True)
DAMAGED_HELD_IF_EXPOSED = DAMAGED_HELD._replace(
    title="damaged, with `hold_unexposed: false`", counted="held_if_exposed"
)
SOUND_HELD_IF_EXPOSED = SOUND_HELD._replace(title="sound, with `hold_unexposed: false`", counted="held_if_exposed")
CAUGHT = Figure("caught by a check", "readings", "faults > 0", "caught")
AT_SOURCE = Figure("at the source", "readings", "faults > 0", "at_source")
NO_INCIDENT = Figure("faults that opened no incident", "readings", "faults > 0", "not opened")
CAUSE_FIRST = Figure("true cause first, of incidents", "readings", "opened", "cause_first")
CAUSE_OF_ALL = Figure("true cause first, of all faults", "readings", "faults > 0", "cause_first")
WHY_FIRST = Figure("true cause first in `qss why`, of incidents", "readings", "opened", "why_first", True)
STILL_OPEN = Figure("an incident is open", "readings", "faults >= 0", "opened")

_HOLDS = DAMAGED_HELD, DAMAGED_HELD_IF_EXPOSED, SOUND_HELD, SOUND_HELD_IF_EXPOSED
_MAIN = DAMAGED_FLAGGED, SOUND_FLAGGED, NOT_YET, *_HOLDS, NO_INCIDENT, CAUSE_FIRST, WHY_FIRST, CAUSE_OF_ALL


class Rate(NamedTuple):
    counted: Any
    """An array, by company."""
    among: Any

    @property
    def percent(self) -> float:
        return float(100 * self.counted.sum() / self.among.sum()) if self.among.sum() else float("nan")

    def briefly(self) -> str:
        return f"{self.percent:.1f}% of {self.among.sum():,}" if self.among.sum() else "-"

    def in_full(self) -> str:
        if not self.among.sum():
            return "-"
        interval = _interval(100 * self.counted, self.among, ".1f")
        return f"{self.percent:.1f}%{interval}, {self.counted.sum():,} of {self.among.sum():,}"


class Findings:
    def __init__(self, rows: Rows) -> None:
        self._frames = {"tables": pd.DataFrame(rows.tables), "readings": pd.DataFrame(rows.readings)}
        self._added_checks = pd.DataFrame(rows.added_checks)
        self._companies = self._frames["readings"].company.unique()

    def rate(self, figure: Figure, setup: str = PROFILES, where: str = _ONE_FAULT) -> Rate:
        rows = self._frames[figure.rows].query(f"setup == '{setup}' and {where} and {figure.among}")
        if setup == GX_ALONE and figure.needs_qss:
            rows = rows[:0]
        counts = (one.company.value_counts() for one in (rows.query(figure.counted), rows))
        return Rate(*(count.reindex(self._companies, fill_value=0).to_numpy() for count in counts))

    def tables(self) -> Iterator[tuple[str, Any]]:
        """Each is a title and a DataFrame of text."""
        setups = GX_ALONE, NO_PROFILES, PROFILES
        yield "One fault", self._by_figure(_MAIN, {setup: (setup, _ONE_FAULT) for setup in setups})
        yield "By fault, with profiles", self._by_fault()
        yield "Damaged tables flagged, by hops from the fault", self._by_hops(setups)
        harder = {"two faults": (PROFILES, f"stage == '{FAULT}' and faults == 2"), GAPS: (GAPS, _ONE_FAULT)}
        yield "Harder nights, with profiles", self._by_figure(_MAIN, harder)
        clean = {setup: (setup, f"stage == '{CLEAN}'") for setup in setups}
        yield "Clean nights", self._by_figure([SOUND_FLAGGED, SOUND_HELD, STILL_OPEN], clean)
        for setup in (PROFILES, NO_PROFILES):
            yield f"Recovery, {setup}", self._recovery(setup)
        yield "Added checks", self._gains()

    def _by_figure(
        self,
        figures: Sequence[Figure],
        columns: Mapping[str, tuple[str, str]],
        written: Callable[[Rate], str] = Rate.in_full,
    ) -> Any:
        cells = {name: [written(self.rate(one, *which)) for one in figures] for name, which in columns.items()}
        return pd.DataFrame(cells, index=[figure.title for figure in figures])

    def _by_fault(self) -> Any:
        groups = {str(kind): f"kind == '{kind}'" for kind in KINDS}
        groups |= {"all in data": f"kind not in {IN_CODE}", "all in code": f"kind in {IN_CODE}"}
        columns = {name: (PROFILES, f"{_ONE_FAULT} and {which}") for name, which in groups.items()}
        figures = CAUGHT, AT_SOURCE, DAMAGED_FLAGGED, SOUND_FLAGGED, NO_INCIDENT, CAUSE_FIRST
        return self._by_figure(figures, columns, Rate.briefly).T

    def _by_hops(self, setups: Sequence[str]) -> Any:
        rings = {str(hops): f"hops == {hops}" for hops in range(4)} | {"4 or more": "hops >= 4"}
        cells = {
            name: [self.rate(DAMAGED_FLAGGED, setup, f"{_ONE_FAULT} and {ring}").briefly() for setup in setups]
            for name, ring in rings.items()
        }
        return pd.DataFrame(cells, index=setups)

    def _recovery(self, setup: str) -> Any:
        weekly = [
            figure._replace(title=figure.title.replace("tables", "weekly tables"), among="damaged and weekly")
            for figure in (DAMAGED_FLAGGED, DAMAGED_HELD)
        ]
        stages = {stage: (setup, f"stage == '{stage}'") for stage in (HALF_REBUILT, NIGHTLY_REBUILT, ALL_REBUILT)}
        return self._by_figure([DAMAGED_FLAGGED, SOUND_FLAGGED, *_HOLDS, *weekly, STILL_OPEN], stages, Rate.briefly)

    def _gains(self) -> Any:
        choices = dict(iter(self._added_checks.groupby("choice", sort=False)))
        base = choices[AT_RANDOM]

        def cell(rows: Any, column: str) -> str:
            gained, usual = rows[column].to_numpy(), base[column].to_numpy()
            if rows is base or not usual.sum():
                return f"{gained.sum():,.1f}"
            interval = _interval(gained, usual, ".2f")
            return f"{gained.sum():,.0f}: {gained.sum() / usual.sum():.2f} times as many{interval}"

        titles = {
            "faults": f"further faults caught at their source, of {base.missed.sum():,}",
            "damaged": "tables that those damage",
        }
        cells = {title: [cell(rows, column) for rows in choices.values()] for column, title in titles.items()}
        return pd.DataFrame(cells, index=list(choices))


def markdown(table: Any) -> list[str]:
    header, *rows = (f"| {' | '.join(cells)} |" for cells in (("", *table.columns), *table.itertuples()))
    return [header, "|---" * (len(table.columns) + 1) + "|", *rows]


def _interval(counted: Any, among: Any, digits: str) -> str:
    """The middle 95% of the ratio. Whole companies are drawn again, since one company's faults are not independent.

    It is left out where all companies have the same ratio, as the method then says nothing.
    """
    drawn = np.random.default_rng(0).integers(len(among), size=(_RESAMPLES, len(among)))
    totals = among[drawn].sum(axis=1)
    low, high = np.percentile(counted[drawn].sum(axis=1)[totals > 0] / totals[totals > 0], [2.5, 97.5])
    return "" if np.isclose(low, high) else f" ({low:{digits}} to {high:{digits}})"
