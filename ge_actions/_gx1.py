"""The action for GX 1.x, which calls it once per checkpoint and saves its fields."""

from typing import Any, Literal, Optional

from great_expectations.checkpoint import ValidationAction

from ge_actions.publish import Options, publish


class AtlasValidationAction(ValidationAction):  # type: ignore[misc]
    """Send a checkpoint's results to Atlas, Kafka or the Quality Scoring Service, and optionally ask the gate."""

    type: Literal["qss_atlas_validation"] = "qss_atlas_validation"
    name: str = "quality"
    dataset: Optional[str] = None
    datasets: dict[str, str] = {}
    partition: Optional[str] = None
    stage: Optional[str] = None
    partial: bool = Options.partial
    url: Optional[str] = None
    token_env: str = Options.token_env
    atlas_url: Optional[str] = None
    atlas_user: Optional[str] = None
    atlas_password_env: str = Options.atlas_password_env
    kafka_servers: Optional[str] = None
    kafka_topic: Optional[str] = None
    timeout: float = Options.timeout
    spool_dir: Optional[str] = None
    raise_on_error: bool = Options.raise_on_error
    gate: bool = Options.gate
    rebuilds: bool = Options.rebuilds
    consumer: Optional[str] = None
    min_trust: Optional[float] = None
    on_error: Literal["hold", "allow"] = Options.on_error

    def __init__(self, **fields: Any) -> None:
        if fields.get("spool_dir") is not None:
            fields["spool_dir"] = str(fields["spool_dir"])  # a Path is welcome, but GX saves JSON
        super().__init__(**fields)
        self._options()  # a mistake shows when the checkpoint is written, not when it runs at night

    def run(self, checkpoint_result: Any, action_context: Any = None) -> dict[str, Any]:
        results = list(checkpoint_result.run_results.values())
        expected = len(checkpoint_result.checkpoint_config.validation_definitions)
        return publish(results, self._options(), lost=max(expected - len(results), 0))

    def _options(self) -> Options:
        return Options(**self.dict(exclude={"type", "name"}))
