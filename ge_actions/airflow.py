"""The gate in Airflow 2 and 3."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ge_actions.client import OnError, ServiceClient
from ge_actions.errors import Hold, Refused

try:
    from airflow.sdk import BaseHook, BaseOperator, BaseSensorOperator
except ImportError:  # before 3.1
    from airflow.hooks.base import BaseHook
    from airflow.models import BaseOperator
    from airflow.sensors.base import BaseSensorOperator
try:
    from airflow.sdk.exceptions import AirflowFailException
except ImportError:  # before 3.2
    from airflow.exceptions import AirflowFailException

__all__ = ["QualityGateOperator", "QualityGateSensor"]

_QUESTION = ("datasets", "inputs_of", "consumer", "min_trust", "validated_since")


class QualityGateOperator(BaseOperator):  # type: ignore[misc]
    """Fails on a hold. The service is at the connection `conn_id`, whose password is the token, or at QSS_URL."""

    template_fields = _QUESTION

    def __init__(
        self,
        *,
        datasets: str | Sequence[str] = (),
        inputs_of: str | Sequence[str] | None = None,
        consumer: str | None = None,
        min_trust: float | None = None,
        validated_since: str | None = None,
        pull: bool = False,
        on_error: OnError = "hold",
        conn_id: str | None = None,
        **task: Any,
    ) -> None:
        super().__init__(**task)
        if not datasets and not inputs_of:
            raise ValueError("give datasets or inputs_of")
        self.datasets, self.inputs_of, self.consumer = datasets, inputs_of, consumer
        self.min_trust, self.validated_since = min_trust, validated_since
        self.pull, self.on_error, self.conn_id = pull, on_error, conn_id

    def execute(self, context: Any) -> None:
        answer = self.ask(self.on_error)
        if answer["decision"] != "allow":
            # An outage is worth the task's retries. A hold would only use them up.
            is_outage = answer["reasons"][0]["code"] == "unreachable"
            raise Hold(answer) if is_outage else AirflowFailException(str(Hold(answer)))

    def ask(self, on_error: OnError) -> dict[str, Any]:
        datasets = [self.datasets] if isinstance(self.datasets, str) else self.datasets
        question = {name: getattr(self, name) for name in _QUESTION[1:]}
        try:
            answer = self._client().gate(*datasets, **question, pull=self.pull, on_error=on_error)
        except Refused as error:  # a wrong name or token: waiting will not mend it
            raise AirflowFailException(str(error)) from None
        for reason in (*answer["reasons"], *answer.get("waived", ()), *answer["warnings"]):
            self.log.warning("%s", " ".join(filter(None, [reason["message"], reason.get("release")])))
        return answer

    def _client(self) -> ServiceClient:
        if self.conn_id is None:
            return ServiceClient()
        connection = BaseHook.get_connection(self.conn_id)
        host = connection.host or ""
        url = host if "://" in host else f"{connection.schema or connection.conn_type or 'http'}://{host}"
        return ServiceClient(f"{url}:{connection.port}" if connection.port else url, token=connection.password)


class QualityGateSensor(QualityGateOperator, BaseSensorOperator):  # type: ignore[misc]
    """Waits until the gate allows, and gives up its worker between the tries. An outage counts as a hold."""

    def __init__(self, *, mode: str = "reschedule", **task: Any) -> None:
        if task.get("on_error", "hold") != "hold":  # it would also lift a hold that an earlier try was given
            raise ValueError("a sensor waits out an outage; for on_error='allow', use QualityGateOperator")
        super().__init__(mode=mode, **task)

    def execute(self, context: Any) -> Any:
        return BaseSensorOperator.execute(self, context)

    def poke(self, context: Any) -> bool:
        return bool(self.ask("hold")["decision"] == "allow")
