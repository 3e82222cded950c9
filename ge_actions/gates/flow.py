"""One file from arrival to publication: pre-stage checks, stage, post-stage checks, publish."""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timezone
from pathlib import Path
from typing import Any
from urllib.parse import quote

import great_expectations.expectations as gxe
import pandas as pd

from ge_actions.client import ServiceClient, answer_on_error
from ge_actions.errors import DeliveryError, Hold, Refused
from ge_actions.gates.base import settings
from ge_actions.gates.contract import IngestionContract
from ge_actions.gates.file_checks import ExpectFileNameToBeNew
from ge_actions.gates.files import read_table
from ge_actions.gates.ledger import Ledger, content_digest
from ge_actions.gates.quarantine import Counts, Screening, restore_rows, screen_chunk, write_rows
from ge_actions.gates.tables import REASON, open_table
from ge_actions.gates.total_checks import ExpectTableMetricByGroupToBeBetween
from ge_actions.gates.validation import check, send
from ge_actions.identity import digest
from ge_actions.publish import Options
from ge_actions.values import Unreadable

ROWS_ENDING = ".quarantined.csv"

_LAST_STAGED = "last staged"


class Stopped(Hold):
    """A gating check failed. Running the flow again resumes it, once a steward has overridden that."""

    def __init__(self, answer: dict[str, Any], step: str, problems: Sequence[str], counts: Counts) -> None:
        super().__init__(answer)
        self.step, self.problems, self.counts = step, problems, counts

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.answer, self.step, self.problems, self.counts)

    def __str__(self) -> str:
        reasons = self.answer["reasons"]
        ways_out = [f"A steward can accept it: {reason['release']}" for reason in reasons if reason.get("release")]
        said = " ".join(reason["message"] for reason in reasons)
        return "\n  ".join([f"stopped at {self.step}: {said}", *self.problems, *ways_out])


class Rejected(Stopped):
    """A steward has rejected the chunk. Only a corrected one goes on."""


@dataclass(frozen=True)
class Flow:
    """docs/reference/ready-made-gates.md explains each field.

    A step that was cut off is done again, so each must bear repeating.
    """

    dataset: str
    contract: IngestionContract
    folder: str | Path
    stage: Callable[[Any], object]
    staged: Callable[[], Any]
    publish: Callable[[], object]
    pre_stage: Sequence[Any] = ()
    post_stage: Sequence[Any] = ()
    mark_duplicates: bool = False
    options: Mapping[str, Any] = field(default_factory=dict)

    def run(
        self, path: str | Path, run: str, *, manual: bool = False, day: date | None = None, partition: str | None = None
    ) -> Counts:
        """Start the run of this name, or resume it. Raises `Stopped`."""
        delivery = self.contract.delivery(Path(path).parent, day, datetime.now(timezone.utc), manual)
        return _Run(self, Path(path), str(run), partition, delivery).carry_out()

    def replay(self, path: str | Path, run: str, *, partition: str | None = None) -> Counts:
        """Load a corrected chunk, or corrected rows from the quarantine. It is not due, and its name may be known."""
        return _Run(self, Path(path), str(run), partition, [], is_replay=True).carry_out()

    @property
    def ledger(self) -> Ledger:
        return Ledger(Path(self.folder) / "ledger.db", self.dataset)

    def quarantine(self, run: str) -> Path:
        names = (quote(name, safe="") for name in (self.dataset, run))
        return Path(self.folder, "quarantine", *(re.sub(r"^\.", "%2E", name) for name in names))


@dataclass
class _Run:
    flow: Flow
    path: Path
    name: str
    partition: str | None
    delivery: list[Any]
    is_replay: bool = False

    def __post_init__(self) -> None:
        if not self.name:
            raise ValueError("a run needs a name, by which it is resumed")
        sending = Options(**self.flow.options)
        self._client = ServiceClient(sending.url, sending.token_env, sending.timeout)
        self._ledger, self._topic = self.flow.ledger, f"run {self.name!r} of {self.path.name!r}"
        self._aside = self.flow.quarantine(self.name)
        self._files = [one for one in (self.path, self.flow.contract.control_of(self.path)) if one and one.is_file()]
        self._digests = [content_digest(file) for file in self._files] if self.path in self._files else []
        self._progress: dict[str, Any] = {}

    def carry_out(self) -> Counts:
        with self._ledger.alone():
            self._recall()
            if not self._progress.get("published"):
                self._refuse_what_was_rejected()
                if not self._progress.get("staged"):
                    self._stage(self._screen(self._admit()))
                self._pass("post_stage", self.flow.staged(), self.flow.post_stage)
                self.flow.publish()
                self._ledger.record_load(self.path, self.name, self._digests[0])  # publishing may have moved the file
                self._note(published=True)
            return self._counts

    def _recall(self) -> None:
        before, last_staged = self._ledger.recall(self._topic) or {}, self._ledger.recall(_LAST_STAGED)
        is_done = before.get("published") and self._digests[:1] in ([], before["digests"][:1])
        # Another run that has used the staging area since may also have loaded this very file.
        undisturbed = (before.get("digests"), before.get("last_staged")) == (self._digests, last_staged)
        self._progress = before if is_done or undisturbed else {"digests": self._digests, "last_staged": last_staged}

    def _refuse_what_was_rejected(self) -> None:
        """Under whatever run's name it comes again."""
        for step, sent, counts in self._stops() if self._digests else ():
            self._progress.setdefault("counts", counts)
            if (verdict := self._verdict(step, sent)) and verdict["rejected"]:
                raise Rejected(verdict, step, sent["problems"], Counts(*counts))

    def _admit(self) -> Any:
        """The chunk's text, once its structure has passed. Until then the whole of it is set aside."""
        contract = self.flow.contract
        readable, *novelty = contract.file_checks(self.path, self._ledger if self._digests else None, self.name)
        checks = [one for one in novelty if not (self.is_replay and isinstance(one, ExpectFileNameToBeNew))]
        try:
            text, is_whole = self._read()
        except Unreadable:
            text, checks = pd.DataFrame(), [readable, *checks]
        else:
            checks += [*contract.table_checks(self.path if is_whole else None), *self.flow.pre_stage]
        self._note(counts=Counts(len(text), 0, 0, len(text)))
        chunk, reasons = self._aside / "chunk", self._aside / f"{self.path.name}.reasons.txt"
        copies = {file: chunk / file.name for file in self._files if file.resolve().parent != chunk.resolve()}
        try:
            self._pass("pre_stage", text, [*self.delivery, *checks])
        except Stopped as stop:
            chunk.mkdir(parents=True, exist_ok=True)
            reasons.write_text(f"{stop}\n", encoding="utf-8")
            for file, copy in copies.items():
                shutil.copy(file, copy)
            raise
        for file in (*copies.values(), reasons):
            file.unlink(missing_ok=True)
        return text if len(text.columns) else self._read()[0]  # no override makes a file readable

    def _read(self) -> tuple[Any, bool]:
        """Its text, and whether it is a whole chunk and not rows from the quarantine."""
        contract = self.flow.contract
        if self.is_replay and self.path.name.endswith(ROWS_ENDING):
            return restore_rows(read_table(self.path, [*contract.columns, REASON], multiline=contract.multiline)), False
        return contract.read(self.path), True

    def _screen(self, text: Any) -> Screening:
        screening = screen_chunk(text, self.flow.contract, self.flow.mark_duplicates)
        self._note(counts=screening.counts)
        rows_file = self._aside / (self.path.name + ROWS_ENDING)
        rows_file.unlink(missing_ok=True)
        if len(screening.quarantined):
            write_rows(screening.quarantined, rows_file)
        parts = (
            screening.passed.reindex(columns=[REASON]).assign(passed=1),
            screening.quarantined[[REASON]].assign(passed=0),
        )
        # Rows that are set aside are missing downstream, so they cost points. Policy can make that gate.
        none_aside = settings("uniqueness", gating=False, name="no row is set aside or marked")
        checks = [
            gxe.ExpectColumnValuesToBeNull(column=REASON, meta=none_aside),
            ExpectTableMetricByGroupToBeBetween(name="some row is left", column="passed", min_value=1),
        ]
        self._pass("screening", pd.concat(parts, ignore_index=True), checks if len(text) else [])
        return screening

    def _stage(self, screening: Screening) -> None:
        mark = [self._topic, *self._digests]
        self._ledger.note(_LAST_STAGED, mark)
        self._note(last_staged=mark)
        self.flow.stage(screening.passed)
        self._note(staged=True)

    def _pass(self, step: str, data: Any, expectations: Sequence[Any]) -> None:
        """Checks run again on a resume. If they find the same, the steward's word on the first result stands."""
        result, sent = check(data, expectations, step), self._progress.get(step)
        findings = digest([open_table(data).count(), sorted(map(_finding, result.results))], 16)
        verdict = self._verdict(step, sent) if sent and sent["findings"] == findings else None
        if verdict is None or not (verdict["decision"] == "allow" or verdict["current"]):
            options = {
                **self.flow.options,
                "stage": "post_stage" if step == "post_stage" else "pre_stage",
                "partition": self.flow.options.get("partition") if self.partition is None else self.partition,
            }
            validated = send(result, self.flow.dataset, **options)
            self._note(**{step: (sent := {"id": validated.id, "findings": findings, "problems": validated.problems})})
            verdict = self._verdict(step, sent) or answer_on_error(
                "hold", "not_delivered", "the service lacks its result"
            )
            if verdict["decision"] != "allow":
                self._ledger.note(f"stops of {self._digests}", [*self._stops(), [step, sent, self._counts]])
        if verdict["decision"] != "allow":
            raise Stopped(verdict, step, self._progress[step]["problems"], self._counts)

    def _stops(self) -> list[Any]:
        return self._ledger.recall(f"stops of {self._digests}") or []

    def _verdict(self, step: str, sent: dict[str, Any]) -> dict[str, Any] | None:
        """None if the service does not have the result."""
        try:
            return self._client.verdict(self.flow.dataset, sent["id"] or "none")
        except DeliveryError as error:
            if isinstance(error, Refused) and error.status == 404:
                return None
            answer = answer_on_error("hold", "unreachable", str(error))
            raise Stopped(answer, step, sent["problems"], self._counts) from None

    @property
    def _counts(self) -> Counts:
        return Counts(*self._progress["counts"])

    def _note(self, **progress: Any) -> None:
        self._progress |= progress
        self._ledger.note(self._topic, self._progress)


def _finding(outcome: Any) -> str:
    config, found = outcome.expectation_config, outcome.result
    details = [found.get(key) for key in ("unexpected_count", "observed_value", "details")]
    return repr([config.type, config.kwargs.get("column"), bool(outcome.success), None if outcome.success else details])
