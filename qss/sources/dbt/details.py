"""What is kept of a failed dbt test or build for those who must mend it. None of it is a row's value."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from ge_actions.messages import safe_message
from qss.model.details import Detail
from qss.model.limits import MAX_NAME
from qss.model.sources.dbt import DataTest, Outcome, Project
from qss.model.sources.dbt_models import DbtModel, name_in, package_in
from qss.model.words import count

_VERDICT = re.compile(r"Got -?\d{1,19} results?, configured to (fail|warn) if [\w <>=!.()-]{1,60}")
_SELECTOR = re.compile(r"\w[^\s\x00-\x1f]{0,499}")
"""dbt splits a selector at white space, and takes one that starts with a sign for an option or an operator."""
PERIODS = {"minute": 60, "hour": 3_600, "day": 86_400}
"""The seconds in each period of a source's freshness."""


def kept_message(message: object) -> str | None:
    """dbt's verdict on a test, or the safe part of a database's error."""
    return message if isinstance(message, str) and _VERDICT.fullmatch(message) else safe_message(message)


def lateness(age: object, criteria: object, only_warns: bool) -> str | None:
    """Why a source is not fresh, from its age in seconds and its thresholds. dbt writes no message for that."""
    key = "warn_after" if only_warns else "error_after"
    limit: Any = criteria.get(key) if isinstance(criteria, Mapping) else None
    if not isinstance(limit, Mapping) or type(limit.get("count")) is not int or type(age) not in (int, float):
        return None
    period, seconds = str(limit.get("period")), float(str(age))
    if period not in PERIODS or not 0 <= seconds < 1e12:
        return None
    old = count(int(seconds // PERIODS[period]), period)
    return f"Its newest row was {old} old, and {key} is {count(limit['count'], period)}"


class Details:
    """Of one project's failures. A run in which nothing fails costs nothing here."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def of_test(self, test: DataTest, outcome: Outcome, dataset: str) -> Detail:
        detail = self._detail(outcome.message, test.file, self._selectors(test, outcome, self._models.get(dataset)))
        if outcome.status != "failed" or outcome.unique_id.startswith("source."):
            return detail
        counted = test.counted or ("all" if test.counts_rows else "values")  # an earlier release did not note it
        if counted == "values":
            return detail._replace(message=None)
        has_number = outcome.failures is not None and 0 <= outcome.failures < 2**63
        return detail._replace(number=outcome.failures, counted=counted) if has_number else detail

    def of_build(self, model: str, message: str | None) -> Detail:
        return self._detail(message, self._project.files.get(model, ""), [DbtModel(self._project, model).selector])

    def _detail(self, message: str | None, file: str, selectors: list[str]) -> Detail:
        usable = tuple(selectors) if all(map(_SELECTOR.fullmatch, selectors)) else ()
        return Detail(message, file=file[:MAX_NAME] or None, selectors=usable, source=self._given_name)

    def _selectors(self, test: DataTest, outcome: Outcome, model: str | None) -> list[str]:
        """A fix counts only once its model is built again, and selecting a model selects its tests."""
        name = name_in(outcome.unique_id)
        if outcome.unique_id.startswith("source."):
            return [f"source:{name}"]
        own = name.partition(".")[0]  # a generic test's id ends in a hash
        if model is None:
            return [own]
        return [DbtModel(self._project, model).selector, *[own] * (test.check.concerns == "inputs")]

    @cached_property
    def _models(self) -> dict[str, str]:
        return {name: id_ for id_, name in self._project.tables.items()}

    @cached_property
    def _given_name(self) -> str | None:
        name = self._project.source.partition(":")[2]
        return None if any(package_in(id_) == name for id_ in (*self._project.tables, *self._project.tests)) else name
