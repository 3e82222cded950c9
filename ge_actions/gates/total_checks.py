"""Expectations about totals: against a reference, against the last good load, and against thresholds."""

from __future__ import annotations

from abc import ABC
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal, localcontext
from itertools import chain
from typing import Any, Optional, Union

from dateutil import parser
from dateutil.relativedelta import relativedelta
from great_expectations.core.suite_parameters import SuiteParameterDict as Parameter

from ge_actions.gates.base import SKIPPED, GateExpectation, Outcome, outcome
from ge_actions.gates.tables import Table
from ge_actions.gates.totals import EXACT, Grain, Group, Metric, group_text, period_of, shifted, totals_of
from ge_actions.values import Unreadable, as_text

Number = Union[int, float, str]
Figures = dict[Group, Optional[Decimal]]


class _TotalsExpectation(GateExpectation, ABC):
    column: Optional[str] = None
    metric: Metric = "sum"
    by: list[str] = []
    date_column: Optional[str] = None
    grain: Grain = "month"
    years: Optional[int] = None
    """Only the periods of the last so many."""
    as_of: Union[str, Parameter, None] = None

    def __init__(self, **fields: Any) -> None:
        fields.setdefault("metric", "sum" if fields.get("column") else "count")
        super().__init__(**fields)
        if self.metric != "count" and not self.column:
            raise ValueError(f"the metric {self.metric} needs a column")
        bounds = list(vars(self).get("thresholds", {}).values())
        if any(len(pair) != 2 for pair in bounds):
            raise ValueError("each of thresholds takes a lower and an upper bound; None for no bound")
        numbers = [vars(self).get(name) for name in ("absolute", "percent", "min_value", "max_value")]
        for number in filter(None, chain(numbers, *bounds)):
            _exact(number)
        if self.years and not self.date_column:
            raise ValueError("years needs a date_column")

    @property
    def today(self) -> date:
        return (parser.isoparse(str(self.as_of)) if self.as_of else datetime.now().astimezone()).date()

    def figures(self, table: Table, names: Mapping[str, str] = {}, metric: Optional[Metric] = None) -> Figures:
        column, day, *by = (name and names.get(name, name) for name in (self.column, self.date_column, *self.by))
        metric = metric or self.metric
        totals = totals_of(
            table, None if metric == "count" else column, list(map(str, by)), day, self.grain, self.spelling
        )
        first = period_of(self.today - relativedelta(years=self.years), self.grain) if self.years else date.min
        return {group: its.measure(metric) for group, its in totals.items() if (group.period or first) >= first}

    def open_other(self, source: Any, names: Mapping[str, str] = {}) -> Optional[Table]:
        columns = filter(None, [self.column, self.date_column, *self.by])
        return self.other_table(source, [names.get(name, name) for name in columns])

    def report(self, problems: Mapping[Group, str], checked: int) -> Outcome:
        lines = sorted(f"{group_text(group, self.grain)}: {problem}" for group, problem in problems.items())
        return outcome(lines, checked) if checked else SKIPPED


class _Comparison(_TotalsExpectation, ABC):
    absolute: Number = 0
    percent: Number = 0
    """A difference within either of the two is none."""

    def differences(self, ours: Figures, theirs: Figures, they: str) -> dict[Group, str]:
        found = {}
        for group in ours.keys() | theirs.keys():
            one, other = ours.get(group), theirs.get(group)
            if one is None or other is None:
                agree = not one and not other
            else:
                with localcontext(EXACT):
                    agree = abs(one - other) <= max(_exact(self.absolute), abs(other) * _exact(self.percent) / 100)
            if not agree:
                found[group] = f"{_text(one)} here, and {_text(other)} in {they}"
        return found


class ExpectTableTotalsToMatchReference(_Comparison):
    """The metric of each group and period agrees with an independent extract, which may hold rows or totals."""

    dimension = "accuracy"

    reference: Any
    reference_columns: dict[str, str] = {}
    """Its names for our columns, where they differ."""

    def judge(self, table: Table) -> Outcome:
        if (reference := self.open_other(self.reference, self.reference_columns)) is None:
            raise Unreadable("there is no reference")
        stated: Optional[Metric] = "sum" if self.metric == "count" and self.column else None  # it holds the counts
        ours, theirs = self.figures(table), self.figures(reference, self.reference_columns, stated)
        if not ours and not theirs:
            raise Unreadable("neither the table nor its reference has a row in those years")
        return self.report(self.differences(ours, theirs, "the reference"), len(ours.keys() | theirs.keys()))


class _AgainstLastLoad(_Comparison, ABC):
    last_load: Any
    date_column: str
    open_periods: int = 1
    """How many of the last load's newest periods may still change."""

    def before(self) -> tuple[Figures, date]:
        """The last load's figures, and the first period that was still open in it. On a first load, all are."""
        table = self.open_other(self.last_load)
        figures = {} if table is None or not table.count() else self.figures(table)
        newest = self.newest_period(figures)
        return figures, shifted(newest, self.grain, 1 - self.open_periods) if newest else date.min

    def newest_period(self, figures: Figures) -> Optional[date]:
        return max((group.period for group in figures if group.period and group.period <= self.today), default=None)


class ExpectTablePastPeriodsToBeUnchanged(_AgainstLastLoad):
    dimension = "consistency"

    def judge(self, table: Table) -> Outcome:
        before, first_open = self.before()
        ours, theirs = (
            {group: figure for group, figure in side.items() if group.period and group.period < first_open}
            for side in (self.figures(table), before)
        )
        return self.report(self.differences(ours, theirs, "the last good load"), len(ours.keys() | theirs.keys()))


class ExpectTablePeriodsToHaveNoGaps(_AgainstLastLoad):
    """Each group has rows in every period from its first to the newest, unless the last load lacked them too."""

    dimension = "completeness"

    weekdays_only: bool = False

    def judge(self, table: Table) -> Outcome:
        ours, (before, _) = self.figures(table, metric="count"), self.before()
        due = set(self._due(ours.keys() | before.keys()))
        known_gaps = set(self._due(before.keys())) - before.keys()
        newest = self.newest_period(before)
        ended = {group.keys for group in known_gaps if group.period == newest}
        gaps = {group for group in due - ours.keys() - known_gaps if group.keys not in ended or group in before}
        return self.report(dict.fromkeys(gaps, "has no rows"), len(due))

    def _due(self, groups: Any) -> Iterator[Group]:
        periods = defaultdict(list)
        for group in groups:
            if group.period and group.period <= self.today:
                periods[group.keys].append(group.period)
        newest = max(map(max, periods.values()), default=date.min)
        for keys, own in periods.items():
            period = min(own)
            while period <= newest:
                if not (self.weekdays_only and self.grain == "day" and period.weekday() > 4):
                    yield Group(keys, period)
                period = shifted(period, self.grain, 1)


class ExpectTablePeriodsNotToSwing(_AgainstLastLoad):
    """Each new period that is over differs from the group's one before by no more than `percent` or `absolute`."""

    dimension = "accuracy"

    def judge(self, table: Table) -> Outcome:
        ours, (before, first_open) = self.figures(table), self.before()
        going_on = period_of(self.today, self.grain)
        dated = sorted(
            (group for group in ours.keys() | before.keys() if group.period), key=lambda g: g.period or date.min
        )
        latest: dict[object, Optional[Decimal]] = {}
        earlier: Figures = {}
        for group in dated:
            figure = ours.get(group, before.get(group))
            is_news = group in ours and (group not in before or before[group] != figure or group == dated[-1])
            if group.keys in latest and first_open <= (group.period or date.min) < going_on and is_news:
                earlier[group] = latest[group.keys]
            latest[group.keys] = figure
        swings = self.differences({group: ours[group] for group in earlier}, earlier, "the period before")
        return self.report(swings, len(earlier))


class ExpectTableMetricByGroupToBeBetween(_TotalsExpectation):
    """A business rule. Both bounds are included."""

    dimension = "accuracy"

    min_value: Optional[Number] = None
    max_value: Optional[Number] = None
    thresholds: dict[str, list[Optional[Number]]] = {}
    """The two bounds of single groups, by their keys with ", " between."""

    def __init__(self, **fields: Any) -> None:
        super().__init__(**fields)
        if self.min_value is None and self.max_value is None and not self.thresholds:
            raise ValueError("give min_value, max_value or thresholds")

    def judge(self, table: Table) -> Outcome:
        figures, problems = self.figures(table), {}
        if not figures:
            raise Unreadable("there are no rows to judge")
        present = {group_text(group._replace(period=None), self.grain) for group in figures}
        # A group that has bounds of its own is expected: a slip in its name must not switch its rule off.
        figures |= {Group((name,), None): None for name in self.thresholds.keys() - present}
        for group, figure in figures.items():
            name = group_text(group._replace(period=None), self.grain)
            low, high = self.thresholds.get(name, (self.min_value, self.max_value))
            if figure is None:
                problems[group] = f"has no {self.metric}"
            elif low is not None and figure < _exact(low):
                problems[group] = f"{self.metric} {_text(figure)} is below {low}"
            elif high is not None and figure > _exact(high):
                problems[group] = f"{self.metric} {_text(figure)} is above {high}"
        return self.report(problems, len(figures))


def against_last_good_load(
    last_load: Any, *, max_swing_percent: Number = 50, weekdays_only: bool = False, **grouping: Any
) -> list[Any]:
    """Changed past periods and gaps gate. A swing may be real, so it only warns."""
    shared = {"last_load": last_load, **grouping}
    return [
        ExpectTablePastPeriodsToBeUnchanged(**shared),
        ExpectTablePeriodsToHaveNoGaps(**shared, weekdays_only=weekdays_only),
        ExpectTablePeriodsNotToSwing(**shared | {"percent": max_swing_percent, "gating": False, "severity": "warning"}),
    ]


def _exact(number: Number) -> Decimal:
    try:
        return Decimal(str(number))
    except ArithmeticError:
        raise ValueError(f"{number!r} is not a number; write it as 0.01, with no unit") from None


def _text(figure: Optional[Decimal]) -> str:
    return "nothing" if figure is None else as_text(figure)
