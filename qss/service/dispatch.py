"""Which use case carries out each operation. They are imported on first use, so a command loads only its own."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from qss.documents import operations as op
from qss.documents.operations import Answer, Asked, Operation
from qss.service.core import Service

USE_CASES: dict[Operation[Any, Any], str] = {
    op.POST_RESULTS: "producers.ingest.post_results",
    op.INGEST: "producers.ingest.ingest",
    op.EVENT: "producers.events.post_event",
    op.EVENTS: "producers.events.post_batch",
    op.PROFILE: "producers.profiles.post_profiles",
    op.ANOMALIES: "consumers.anomalies.list_anomalies",
    op.CHECK_CONTRACT: "intake.contracts.check",
    op.SCORE: "scheduler.jobs.calculate",
    op.JOB: "scheduler.jobs.show",
    op.GATE: "consumers.gate.gate",
    op.HOLDS: "consumers.holds.list_holds",
    op.DATASETS: "consumers.views.datasets",
    op.QUALITY: "consumers.views.quality",
    op.TREND: "consumers.trend.trend",
    op.HISTORY: "consumers.history.history",
    op.GRAPH: "consumers.surroundings.graph",
    op.IMPACT: "consumers.surroundings.what_if",
    op.WHY: "consumers.why.why",
    op.MONITOR: "consumers.monitors.monitor_history",
    op.SUGGEST: "advice.suggestions.suggest",
    op.COVERAGE: "advice.coverage.coverage",
    op.REPORT: "reporting.report.report",
    op.DBT_HELD: "dbt.held.held_models",
    op.DBT_REBUILD: "dbt.rebuild.rebuild_commands",
    op.DBT_DIFF: "dbt.diff.diff",
    op.VERDICT: "consumers.verdicts.verdict",
    op.RECONCILIATIONS: "consumers.history.reconciliations",
    op.VALIDATE: "producers.validations.start",
    op.VALIDATION: "producers.validations.show",
    op.RETIRE: "stewards.retire.retire",
    op.LINEAGE: "consumers.views.lineage",
    op.DOMAINS: "consumers.views.domains",
    op.POLICY: "stewards.policy.current_policy",
    op.POLICY_HISTORY: "stewards.policy.policy_history",
    op.CHECK_POLICY: "stewards.policy.check_policy",
    op.APPLY_POLICY: "stewards.policy.apply_policy",
    op.DOCTOR: "operators.doctor.doctor",
    op.ATLAS_SETUP: "operators.atlas_admin.setup",
    op.ATLAS_PULL: "scheduler.pull.pull",
    op.ATLAS_PRUNE: "operators.atlas_admin.prune",
    op.OUTBOX: "scheduler.deliver.totals",
    op.MESSAGES: "scheduler.deliver.messages",
    op.RETRY: "scheduler.deliver.retry",
    op.INCIDENTS: "stewards.incident_list.list_incidents",
    op.INCIDENT: "stewards.incidents.show_incident",
    op.RECOVERY: "stewards.recovery.recovery",
    op.CLOSE: "stewards.decisions.close",
    op.ACK: "stewards.decisions.acknowledge",
    op.RELEASE: "stewards.decisions.release",
    op.OVERRIDE: "stewards.decisions.override",
    op.ACCEPT: "stewards.decisions.accept",
    op.REJECT: "stewards.decisions.reject",
    op.DECISIONS: "stewards.decisions.list_decisions",
    op.REVOKE: "stewards.decisions.revoke",
    op.TRY_ROUTES: "scheduler.alerts.try_routes",
    op.TRY_MAIL: "scheduler.alerts.try_mail",
    op.AUDIT: "operators.tokens.audit_log",
    op.TOKENS: "operators.tokens.list_tokens",
    op.CREATE_TOKEN: "operators.tokens.create",
    op.REVOKE_TOKEN: "operators.tokens.revoke",
}


def perform(service: Service, operation: Operation[Asked, Answer], request: Asked) -> Answer:
    return use_case(operation)(service, request)


def use_case(operation: Operation[Asked, Answer]) -> Callable[[Service, Asked], Answer]:
    module, function = USE_CASES[operation].rsplit(".", 1)
    return getattr(import_module(f"qss.service.{module}"), function)  # type: ignore[no-any-return]
