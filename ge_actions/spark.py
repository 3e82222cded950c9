"""The gate in a Spark job."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from ge_actions.gates import Validated, validate

__all__ = ["write_if_trusted"]


def write_if_trusted(
    frame: Any, expectations: Iterable[Any], dataset: str, write: Callable[[Any], object], **options: Any
) -> Validated:
    """Validate a DataFrame, ask the gate, and only then call `write` with it. Raises `Hold`.

    The options are `suite` and the action's.
    """
    was_cached = frame.is_cached
    frame = frame.persist() if not was_cached else frame  # or Spark would compute other rows than those that it checked
    try:
        validated = validate(
            frame, expectations, dataset, **{"stage": "pre_stage", "rebuilds": True, **options, "gate": True}
        )
        write(frame)
        return validated
    finally:
        if not was_cached:
            frame.unpersist()
