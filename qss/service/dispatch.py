"""Which use case carries out each operation."""

from collections.abc import Callable
from typing import Any

from qss.model import operations as op
from qss.model.operations import Answer, Asked, Operation
from qss.service import gate, ingest, policy, retire, score, views
from qss.service.core import Service

USE_CASES: dict[Operation[Any, Any], Callable[[Service, Any], Any]] = {}


def perform(service: Service, operation: Operation[Asked, Answer], request: Asked) -> Answer:
    answer: Answer = USE_CASES[operation](service, request)
    return answer


def _bind(operation: Operation[Asked, Answer], use_case: Callable[[Service, Asked], Answer]) -> None:
    """A function rather than a literal, so that the type checker holds each use case to its operation."""
    USE_CASES[operation] = use_case


_bind(op.POST_RESULTS, ingest.post_results)
_bind(op.INGEST, ingest.ingest)
_bind(op.SCORE, score.score)
_bind(op.GATE, gate.gate)
_bind(op.HOLDS, gate.list_holds)
_bind(op.DATASETS, views.datasets)
_bind(op.QUALITY, views.quality)
_bind(op.HISTORY, views.history)
_bind(op.RETIRE, retire.retire)
_bind(op.LINEAGE, views.lineage)
_bind(op.DOMAINS, views.domains)
_bind(op.POLICY, policy.current_policy)
_bind(op.POLICY_HISTORY, policy.policy_history)
_bind(op.CHECK_POLICY, policy.check_policy)
_bind(op.APPLY_POLICY, policy.apply_policy)
_bind(op.DOCTOR, views.doctor)
