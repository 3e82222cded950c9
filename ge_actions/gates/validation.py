"""Run expectations and send their result, for a pipeline that keeps no GX project."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

import pandas as pd
from great_expectations import execution_engine as engines
from great_expectations.core import ExpectationSuiteValidationResult
from great_expectations.core.batch import Batch
from great_expectations.validator.validator import Validator

from ge_actions.gx_checks import section
from ge_actions.identity import iso_time
from ge_actions.publish import Options, publish

_SHOWN = 5


@dataclass(frozen=True)
class Validated:
    result: Any
    """GX's own."""
    id: str | None
    """As the service knows it."""

    @property
    def problems(self) -> list[str]:
        """For the pipeline's own log. They may quote data."""
        return [line for outcome in self.result.results if not outcome.success for line in _problems(outcome)]


def check(data: Any, expectations: Iterable[Any], suite: str = "default") -> Any:
    """GX's result for a pandas or Spark DataFrame, or a GX batch. Nothing is sent."""
    if isinstance(data, pd.DataFrame):
        engine, batch = engines.PandasExecutionEngine(), Batch(data=data)
    elif hasattr(type(data), "sparkSession"):
        engine, batch = engines.SparkDFExecutionEngine(spark=data.sparkSession), Batch(data=data)
    else:
        engine, batch = data.data.execution_engine, data
    # Without a data context: making one would replace the one that the pipeline is using.
    listed = getattr(expectations, "expectations", expectations)
    configurations = [one.configuration for item in listed for one in (item if isinstance(item, list) else [item])]
    results = _QuietValidator(engine, batches=[batch]).graph_validate(configurations, {"catch_exceptions": True})
    meta = {"validation_time": iso_time(datetime.now(timezone.utc))}
    return ExpectationSuiteValidationResult(all(one.success for one in results), results, suite, meta=meta)


def validate(data: Any, expectations: Iterable[Any], dataset: str, suite: str = "default", **options: Any) -> Validated:
    """`check`, then send the result. The options are the action's: with `gate=True`, a hold raises `Hold`."""
    return send(check(data, expectations, suite), dataset, **options)


def send(result: Any, dataset: str, **options: Any) -> Validated:
    ids = publish([result], Options(dataset=dataset, **options))["results"]
    return Validated(result, next(iter(ids), None))


class _QuietValidator(Validator):  # type: ignore[misc]
    def _determine_progress_bars(self) -> bool:
        return False


def _problems(outcome: Any) -> list[str]:
    config, info = outcome.expectation_config, outcome.exception_info or {}
    details = section(outcome.result, "details")
    errors = [str(part["exception_message"]) for part in (info, *info.values()) if _raised(part)]
    columns = [f"{kind}: {', '.join(names)}" for kind, names in section(details, "mismatched").items()]
    rows = [f"{count:,} rows fail"] if (count := outcome.result.get("unexpected_count")) else ["it fails"]
    lines = errors[:1] or details.get("problems") or columns or rows
    name = section(config.meta or {}, "qss").get("name") or config.type
    label = f"{name}({config.kwargs['column']})" if config.type.startswith("expect_column_values") else name
    return [f"{label}: {line}" for line in [*lines[:_SHOWN], *["and more"] * (len(lines) > _SHOWN)]]


def _raised(part: Any) -> bool:
    return hasattr(part, "get") and bool(part.get("raised_exception"))
