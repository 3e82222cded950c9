"""A sample of each request, for the API's page.

Each is a real request, so none may harm a real store: their datasets are in the domain `example`, and no check fails,
which would send an alert. The few that cannot be kept to that domain are refused until they are edited.
"""

from dataclasses import dataclass, field
from typing import Any

from qss.documents import operations as op

_ORDERS, _REPORT = "example.qss_orders", "example.qss_report"
"""No real table is called so. A result sent for plain `orders` would count as one for `example.orders`."""


@dataclass(frozen=True)
class Sample:
    id: str = _ORDERS
    """For a path that takes one."""
    query: dict[str, Any] = field(default_factory=dict)
    body: Any = None


_JOB = "0123456789abcdef0123456789abcdef"
_RESULT = {
    "dataset": _ORDERS,
    "suite": "daily",
    "checks": [
        {"name": "id is unique", "status": "passed", "columns": ["id"]},
        {"name": "amount in range", "status": "passed", "columns": ["amount"], "gating": True},
    ],
}
_EVENT = {
    "eventType": "COMPLETE",
    "eventTime": "2026-01-05T06:00:00Z",
    "producer": "https://example.com/scheduler",
    "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
    "run": {"runId": "01234567-89ab-4def-8123-456789abcdef"},
    "job": {"namespace": "example", "name": "build_summary"},
    "inputs": [{"namespace": "example", "name": "example.qss_visits"}],
    "outputs": [{"namespace": "example", "name": "example.qss_summary"}],
}
_PROFILE = {"rows": 1200, "columns": [{"name": "amount", "type": "number", "metrics": {"null_share": 0.01}}]}
_CONTRACT = {
    "apiVersion": "v3.1.0",
    "kind": "DataContract",
    "id": "example-orders",
    "version": "1.0.0",
    "status": "active",
    "schema": [{"name": _ORDERS}],
    "slaProperties": [{"property": "minTrustScore", "value": 90}],
}
_POLICY = {"files": [{"name": "example.yaml", "text": "domains: {example: {hold_below: 70}}"}]}
_CHANGE = {"unique_id": "model.example.qss_orders", "name": "qss_orders", "table": _ORDERS, "removed": ["amount"]}

SAMPLES: dict[op.Operation[Any, Any], Sample] = {
    op.POST_RESULTS: Sample(body=_RESULT),
    op.INGEST: Sample(body=[{"upstream": _ORDERS, "downstream": _REPORT}]),
    op.EVENT: Sample(body=_EVENT),
    op.EVENTS: Sample(body=[_EVENT]),
    op.PROFILE: Sample(body={"dataset": _ORDERS, "batches": [_PROFILE]}),
    op.CHECK_CONTRACT: Sample(body=_CONTRACT),
    op.SCORE: Sample(body={"pull": False}),
    op.JOB: Sample(_JOB),
    op.GATE: Sample(query={"inputs_of": [_REPORT]}),
    op.WHY: Sample(_REPORT),
    op.DBT_DIFF: Sample(body={"project": "example", "tables": [_CHANGE]}),
    op.VERDICT: Sample(query={"result": "0b7a2098a29f140472fb7050b94b945e"}),  # the id that _RESULT gets
    op.VALIDATION: Sample(_JOB),
    op.RETIRE: Sample(body={"suite": "daily", "reason": "The suite is no longer run"}),
    op.CHECK_POLICY: Sample(body=_POLICY),
    op.APPLY_POLICY: Sample(body=_POLICY),
    op.ATLAS_SETUP: Sample(body={"dry_run": True}),
    op.ATLAS_PULL: Sample(body={"full": False}),
    op.ATLAS_PRUNE: Sample(body={"older_than": "400d", "dry_run": True}),
    op.RETRY: Sample(body={"destination": "example"}),  # with none, every dead letter is sent again
    op.CLOSE: Sample(body={"reason": "The report was checked, and needs no rebuild"}),
    op.ACK: Sample(body={"reason": "Looking into it"}),
    op.RELEASE: Sample(body={"consumer": "example", "duration": "4h", "reason": "The report is due"}),
    op.OVERRIDE: Sample(body={"checks": ["amount in range"], "duration": "4h", "reason": "A real order"}),
    op.ACCEPT: Sample(body={"reason": "A sale doubled the orders"}),
    op.REJECT: Sample(body={"reason": "The amounts are in cents"}),
    op.REVOKE: Sample("0", body={"reason": "Decided too soon"}),  # decisions are numbered from 1
    op.TRY_ROUTES: Sample("example"),
    op.TRY_MAIL: Sample(body={"to": "owner@example.com"}),
    # The first token closes an open server for good, and so stops every pipeline that has none.
    op.CREATE_TOKEN: Sample(body={"name": "", "role": "producer", "domains": ["example"]}),
    op.REVOKE_TOKEN: Sample("example"),
}
"""A request that is not here needs no more than `Sample()` has."""
