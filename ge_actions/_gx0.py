"""The action for GX 0.15 to 0.18, which call it once per validation."""

from __future__ import annotations

from typing import Any

from great_expectations.checkpoint.actions import ValidationAction

from ge_actions.publish import Options, publish


class AtlasValidationAction(ValidationAction):  # type: ignore[misc]
    """Send a validation's result to Atlas, Kafka or the Quality Scoring Service, and optionally ask the gate."""

    def __init__(self, data_context: Any, name: str = "quality", **options: Any) -> None:
        # The base class's constructor differs between releases, and only stores these two.
        self.data_context = data_context
        self.name = name
        self._options = Options(**options)

    def _run(self, validation_result_suite: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return publish([validation_result_suite], self._options)
