"""Ready-made gates, as GX 1.x expectations. Import this before loading a saved suite that holds one."""

from ge_actions.gates.contract import IngestionContract
from ge_actions.gates.file_checks import (
    ExpectColumnValuesToBeIntact,
    ExpectColumnValuesToConvert,
    ExpectFileContentToBeNew,
    ExpectFileNameToBeNew,
    ExpectFilesToHaveArrived,
    ExpectFileToBeReadable,
    ExpectTableRowCountToEqualControlFile,
)
from ge_actions.gates.flow import Flow, Rejected, Stopped
from ge_actions.gates.ledger import Ledger
from ge_actions.gates.quarantine import Counts, Screening, screen
from ge_actions.gates.reconcile import Reconciliation, reconcile
from ge_actions.gates.reconcile_check import ExpectTableToReconcileWithProducer
from ge_actions.gates.total_checks import (
    ExpectTableMetricByGroupToBeBetween,
    ExpectTablePastPeriodsToBeUnchanged,
    ExpectTablePeriodsNotToSwing,
    ExpectTablePeriodsToHaveNoGaps,
    ExpectTableTotalsToMatchReference,
    against_last_good_load,
)
from ge_actions.gates.validation import Validated, check, validate
from ge_actions.values import Spelling, Unreadable

__all__ = [
    "Counts",
    "ExpectColumnValuesToBeIntact",
    "ExpectColumnValuesToConvert",
    "ExpectFileContentToBeNew",
    "ExpectFileNameToBeNew",
    "ExpectFileToBeReadable",
    "ExpectFilesToHaveArrived",
    "ExpectTableMetricByGroupToBeBetween",
    "ExpectTablePastPeriodsToBeUnchanged",
    "ExpectTablePeriodsNotToSwing",
    "ExpectTablePeriodsToHaveNoGaps",
    "ExpectTableRowCountToEqualControlFile",
    "ExpectTableToReconcileWithProducer",
    "ExpectTableTotalsToMatchReference",
    "Flow",
    "IngestionContract",
    "Ledger",
    "Reconciliation",
    "Rejected",
    "Screening",
    "Spelling",
    "Stopped",
    "Unreadable",
    "Validated",
    "against_last_good_load",
    "check",
    "reconcile",
    "screen",
    "validate",
]
