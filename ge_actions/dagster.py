"""The gate in Dagster 1.10 and later."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from typing import Any

import dagster
from ge_actions.client import OnError, ServiceClient, answer_on_error
from ge_actions.errors import Hold, Refused

__all__ = ["QualityGate"]


@dataclass(frozen=True)
class QualityGate:
    """A question for the gate, to be asked by an asset check or from inside an asset.

    The service is at `url` or QSS_URL, and the token in the variable `token_env`. Both are read when a step runs.
    """

    datasets: str | Sequence[str] = ()
    inputs_of: str | Sequence[str] | None = None
    consumer: str | None = None
    min_trust: float | None = None
    validated_since: datetime | timedelta | str | None = None
    """A time, or how long before the question."""
    pull: bool = False
    on_error: OnError = "hold"
    wait: timedelta = timedelta()
    """How long to wait out a hold or an outage. The step gives up its process between the tries."""
    poll_interval: timedelta = timedelta(minutes=1)
    url: str | None = None
    token_env: str = "QSS_TOKEN"

    def __post_init__(self) -> None:
        if not self.datasets and not self.inputs_of:
            raise ValueError("give datasets or inputs_of")
        if self.on_error not in ("hold", "allow"):
            raise ValueError(f"on_error is 'hold' or 'allow', not {self.on_error!r}")
        if not all(isinstance(one, timedelta) for one in (self.wait, self.poll_interval)):
            raise TypeError("wait and poll_interval are timedeltas, such as timedelta(hours=6)")
        if self.wait < timedelta() or self.poll_interval <= timedelta():
            raise ValueError("poll_interval must be above zero, and wait cannot be negative")
        if self.wait and self.on_error == "allow":  # it would also lift a hold that an earlier try was given
            raise ValueError("a gate that waits also waits out an outage; give wait or on_error='allow', not both")

    def check(self, asset: Any, *, name: str = "quality_gate", **options: Any) -> dagster.AssetChecksDefinition:
        """A blocking check on an asset, with the other `options` of `dagster.asset_check`.

        It runs after that asset, and stops the assets below it in the same run.
        """

        def ask(context):  # type: ignore[no-untyped-def]  # Dagster refuses a postponed annotation here
            answer = self._answer(context)
            return dagster.AssetCheckResult(
                passed=answer["decision"] == "allow", description=_summary(answer), metadata=_metadata(answer)
            )

        options.setdefault("description", "Asks the quality gate.")
        return dagster.asset_check(asset=asset, name=name, blocking=True, **options)(ask)

    def require(self, context: Any) -> dict[str, Any]:
        """Fail the step on a hold, whatever else its run has selected. Call it first: a wait starts the step anew."""
        answer = self._answer(context)
        if answer["decision"] != "allow":
            # An outage is worth the asset's retries. A hold would only use them up.
            is_outage = answer["reasons"][0]["code"] == "unreachable"
            raise dagster.Failure(_summary(answer), _metadata(answer), allow_retries=is_outage)
        return answer

    def _answer(self, context: Any) -> dict[str, Any]:
        """The gate's answer, or a request to run the step again while there is time to wait."""
        try:
            answer = self._ask()
        except Refused as error:  # a wrong name or token: neither waiting nor `on_error` may pass over it
            return answer_on_error("hold", "refused", str(error))
        for reason in (*answer["reasons"], *answer.get("waived", ()), *answer["warnings"]):
            context.log.warning(_line(reason))
        retries = math.ceil(self.wait / self.poll_interval)
        if answer["decision"] != "allow" and context.retry_number < retries:
            raise dagster.RetryRequested(retries, self.poll_interval.total_seconds()) from Hold(answer)
        return answer

    def _ask(self) -> dict[str, Any]:
        since = self.validated_since
        return ServiceClient(self.url, self.token_env).gate(
            *([self.datasets] if isinstance(self.datasets, str) else self.datasets),
            inputs_of=self.inputs_of,
            consumer=self.consumer,
            min_trust=self.min_trust,
            validated_since=datetime.now(timezone.utc) - since if isinstance(since, timedelta) else since,
            pull=self.pull,
            on_error=self.on_error,
        )


def _summary(answer: dict[str, Any]) -> str:
    if answer["decision"] != "allow":
        return str(Hold(answer))
    return " ".join(["allowed.", *(warning["message"] for warning in answer["warnings"][:1])])


def _metadata(answer: dict[str, Any]) -> dict[str, Any]:
    """The reasons as plain text, since they quote names, and the whole answer for programs."""
    lines = {kind: "\n".join(map(_line, answer.get(kind, ()))) for kind in ("reasons", "waived", "warnings")}
    texts = {kind: text for kind, text in lines.items() if text}
    return {"decision": answer["decision"], **texts, "answer": dagster.MetadataValue.json(answer)}


def _line(reason: dict[str, Any]) -> str:
    return " ".join(filter(None, [f"[{reason['code']}]", reason["message"], reason.get("release")]))
