"""Reconciliation as an expectation on the consumer's data, with the count of what is open and what was fixed."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Optional

from ge_actions.gates.base import MAX_NAMED, GateExpectation, Outcome, from_memory, outcome
from ge_actions.gates.ledger import Ledger
from ge_actions.gates.quarantine import write_rows
from ge_actions.gates.reconcile import ISSUE, RECORDS, Reconciliation, key_texts, reconcile
from ge_actions.gates.tables import Table
from ge_actions.values import Kind, Unreadable


class ExpectTableToReconcileWithProducer(GateExpectation):
    """As `reconcile`. It passes while the share of records with an issue is at most `max_error_percent`."""

    dimension = "consistency"

    producer: Any
    key: list[str] = []
    by: list[str] = []
    columns: Optional[list[str]] = None
    types: dict[str, Kind] = {}
    max_error_percent: float = 0
    send_again: Optional[str] = None
    """A file to write, or a function to call with a DataFrame, of the keys that are missing or altered."""
    ledger: Optional[str] = None
    """A file of this reconciliation's own, in which its open issues are kept for the next run."""

    def judge(self, table: Table) -> Outcome:
        if (producer := self.other_table(self.producer, table.columns)) is None:
            raise Unreadable("the producer has no data")
        terms = {"key": self.key, "by": self.by, "columns": self.columns, "types": self.types}
        found = reconcile(producer, table, spelling=self.spelling, **terms)  # type: ignore[arg-type]
        self._ask_again(found.to_send_again)
        issues, some = sum(found.counts.values()), found.issues[:MAX_NAMED]
        lines = [
            f"{key.replace(chr(0x1F), ', ') or 'all rows'}: {issue if self.key else f'{records:,} {issue}'}"
            for key, issue, records in zip(key_texts(some), some[ISSUE], some[RECORDS])
        ]
        result = outcome(lines, found.checked, issues)["result"] | self._progress(found, issues)
        result["details"] |= found.counts
        result["unexpected_percent"] = 100 * found.error_rate
        return {"success": 100 * issues <= self.max_error_percent * found.checked, "result": result}

    def _ask_again(self, keys: Any) -> None:
        if callable(target := from_memory(self.send_again)):
            if len(keys):
                target(keys)
        elif str(target).endswith(".jsonl"):
            keys.to_json(target, orient="records", lines=True, date_format="iso", default_handler=str)
        elif target:
            write_rows(keys, Path(target))  # even if there are none, or the last run's would be sent again

    def _progress(self, found: Reconciliation, issues: int) -> dict[str, int]:
        """An issue stays open until a run sees its key again and finds it right."""
        if self.ledger is None:
            return {"issues_open": issues}
        ledger, topic = Ledger(self.ledger, "reconciliation"), repr([self.key, self.by])
        now = dict(zip(key_texts(found.issues), zip(found.issues[ISSUE], map(int, found.issues[RECORDS]))))
        before = ledger.recall(topic) or {}
        covered = set(key_texts(found.covered)) if before.keys() - now.keys() else set()
        still = {key: was for key, was in before.items() if key not in covered and was[0] != "unexpected"} | now
        ledger.note(topic, still)
        fixed = sum(max(records - still.get(key, ("", 0))[1], 0) for key, (_, records) in before.items())
        return {"issues_open": sum(records for _, records in still.values()), "issues_fixed": fixed}
