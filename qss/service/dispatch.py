"""Which use case carries out each operation. They are imported on first use, so a command loads only its own."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from qss.model import operations as op
from qss.model.operations import Answer, Asked, Operation
from qss.service.core import Service

USE_CASES: dict[Operation[Any, Any], str] = {
    op.POST_RESULTS: "ingest.post_results",
    op.INGEST: "ingest.ingest",
    op.EVENT: "events.post_event",
    op.EVENTS: "events.post_batch",
    op.CHECK_CONTRACT: "contracts.check",
    op.SCORE: "jobs.calculate",
    op.JOB: "jobs.show",
    op.GATE: "gate.gate",
    op.HOLDS: "holds.list_holds",
    op.DATASETS: "views.datasets",
    op.QUALITY: "views.quality",
    op.HISTORY: "history.history",
    op.GRAPH: "surroundings.graph",
    op.IMPACT: "surroundings.what_if",
    op.VERDICT: "verdicts.verdict",
    op.RECONCILIATIONS: "history.reconciliations",
    op.VALIDATE: "validations.start",
    op.VALIDATION: "validations.show",
    op.RETIRE: "retire.retire",
    op.LINEAGE: "views.lineage",
    op.DOMAINS: "views.domains",
    op.POLICY: "policy.current_policy",
    op.POLICY_HISTORY: "policy.policy_history",
    op.CHECK_POLICY: "policy.check_policy",
    op.APPLY_POLICY: "policy.apply_policy",
    op.DOCTOR: "doctor.doctor",
    op.ATLAS_SETUP: "atlas_admin.setup",
    op.ATLAS_PULL: "pull.pull",
    op.ATLAS_PRUNE: "atlas_admin.prune",
    op.OUTBOX: "deliver.totals",
    op.MESSAGES: "deliver.messages",
    op.RETRY: "deliver.retry",
    op.INCIDENTS: "incidents.list_incidents",
    op.INCIDENT: "incidents.show_incident",
    op.RECOVERY: "recovery.recovery",
    op.CLOSE: "stewards.close",
    op.ACK: "stewards.acknowledge",
    op.RELEASE: "stewards.release",
    op.OVERRIDE: "stewards.override",
    op.REJECT: "stewards.reject",
    op.DECISIONS: "stewards.list_decisions",
    op.REVOKE: "stewards.revoke",
    op.TRY_ROUTES: "alerts.try_routes",
    op.AUDIT: "tokens.audit_log",
    op.TOKENS: "tokens.list_tokens",
    op.CREATE_TOKEN: "tokens.create",
    op.REVOKE_TOKEN: "tokens.revoke",
}


def perform(service: Service, operation: Operation[Asked, Answer], request: Asked) -> Answer:
    return use_case(operation)(service, request)


def use_case(operation: Operation[Asked, Answer]) -> Callable[[Service, Asked], Answer]:
    module, function = USE_CASES[operation].split(".")
    return getattr(import_module(f"qss.service.{module}"), function)  # type: ignore[no-any-return]
