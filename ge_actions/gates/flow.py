"""One file from arrival to publication: pre-stage checks, stage, post-stage checks, publish."""

from __future__ import annotations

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
from ge_actions.gates.tables import REASON
from ge_actions.gates.validation import Validated, check, send
from ge_actions.gates.values import Unreadable
from ge_actions.publish import Options

ROWS_FILE = "quarantined_rows.csv"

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
    """docs/gates.md explains each field. A step that was cut off is done again, so each must bear repeating."""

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
        return Path(
            self.folder,
            "quarantine",
            *(quote(name, safe="").replace(".", "%2E", name[0] == ".") for name in (self.dataset, run)),
        )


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
        self._progress: dict[str, Any] = {}

    def carry_out(self) -> Counts:
        with self._ledger.alone():
            self._recall()
            if not self._progress.get("published"):
                if not self._progress.get("staged"):
                    self._stage(self._screen(self._admit()))
                self._pass("post_stage", self.flow.staged, self.flow.post_stage)
                self.flow.publish()
                self._ledger.record_load(self.path, self.name)
                self._note(published=True)
            return self._counts

    def _recall(self) -> None:
        content, last_staged = self.path.is_file() and content_digest(self.path), self._ledger.recall(_LAST_STAGED)
        self._progress = before = self._ledger.recall(self._topic) or {}
        if before.get("published") and content in (False, before["content"]):
            return
        if before.get("content") == content:
            if before["last_staged"] == last_staged:
                return
            for step in ("pre_stage", "screening", "post_stage"):  # a rejection outlasts the new start
                if step in before and (verdict := self._verdict(step)) and verdict["rejected"]:
                    self._stop(step, verdict)
        # Another file; or another run has since used the staging area, and may have loaded this very file.
        self._progress = {"content": content, "last_staged": last_staged}

    def _admit(self) -> Any:
        """The chunk's text, once its structure has passed. Until then the whole of it is set aside."""
        contract, aside = self.flow.contract, self.flow.quarantine(self.name)
        checks = contract.file_checks(self.path, self._ledger if self._progress["content"] else None, self.name)
        checks = [one for one in checks if not (self.is_replay and isinstance(one, ExpectFileNameToBeNew))]
        try:
            text, is_whole = self._read()
        except Unreadable:
            text = None
        else:
            checks = [
                *checks[not is_whole :],
                *contract.table_checks(self.path if is_whole else None),
                *self.flow.pre_stage,
            ]
        rows = 0 if text is None else len(text)
        self._note(counts=Counts(rows, 0, 0, rows))
        copy = aside / "chunk" / self.path.name
        try:
            self._pass("pre_stage", lambda: pd.DataFrame() if text is None else text, [*self.delivery, *checks])
        except Stopped as stop:
            if self.path.is_file() and self.path.resolve() != copy.resolve():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(self.path, copy)
                (aside / "reasons.txt").write_text(f"{stop}\n", encoding="utf-8")
            raise
        if self.path.resolve() != copy.resolve():
            copy.unlink(missing_ok=True)
        (aside / "reasons.txt").unlink(missing_ok=True)
        return self._read()[0] if text is None else text  # no override makes a file readable

    def _read(self) -> tuple[Any, bool]:
        """Its text, and whether it is a whole chunk and not rows from the quarantine."""
        contract = self.flow.contract
        if (
            self.is_replay
            and self.path.is_file()
            and REASON.encode() in self.path.read_bytes()[:100_000].replace(b"\0", b"")
        ):
            return restore_rows(read_table(self.path, [*contract.columns, REASON])), False
        return contract.read(self.path), True

    def _screen(self, text: Any) -> Screening:
        screening = screen_chunk(text, self.flow.contract, self.flow.mark_duplicates)
        self._note(counts=screening.counts)
        if len(screening.quarantined):
            write_rows(screening.quarantined, self.flow.quarantine(self.name) / ROWS_FILE)
        # Rows that are set aside are missing downstream, so they cost points. Policy can make that gate.
        reasons = pd.concat([part.reindex(columns=[REASON]) for part in (screening.passed, screening.quarantined)])
        meta = settings("uniqueness", gating=False, name="no row is set aside or marked")
        self._pass(
            "screening", lambda: reasons.reset_index(), [gxe.ExpectColumnValuesToBeNull(column=REASON, meta=meta)]
        )
        return screening

    def _stage(self, screening: Screening) -> None:
        mark = [self._topic, self._progress["content"]]
        self._ledger.note(_LAST_STAGED, mark)
        self._note(last_staged=mark)
        self.flow.stage(screening.passed)
        self._note(staged=True)

    def _pass(self, step: str, data: Callable[[], Any], expectations: Sequence[Any]) -> None:
        verdict = self._verdict(step) if step in self._progress else None
        if verdict is None or (verdict["decision"] == "hold" and not verdict["rejected"]):
            result = check(data(), expectations, step)
            problems = sorted(Validated(result, None).problems)
            # The same failure is not sent again: a steward may be deciding on the result that they saw.
            if verdict is None or not verdict["current"] or problems != self._progress[step]["problems"]:
                stage = "pre_stage" if step == "screening" else step
                options = {**self.flow.options, "stage": stage, "partition": self.partition}
                self._note(**{step: {"id": send(result, self.flow.dataset, **options).id, "problems": problems}})
                verdict = self._verdict(step)
        if verdict is None or verdict["decision"] != "allow":
            self._stop(step, verdict or answer_on_error("hold", "not_delivered", "the service lacks this run's result"))

    def _verdict(self, step: str) -> dict[str, Any] | None:
        """None if the service does not have the result."""
        try:
            return self._client.verdict(self.flow.dataset, self._progress[step]["id"] or "none")
        except DeliveryError as error:
            if not (isinstance(error, Refused) and error.status == 404):
                self._stop(step, answer_on_error("hold", "unreachable", str(error)))
            return None

    def _stop(self, step: str, answer: dict[str, Any]) -> None:
        raise (Rejected if answer.get("rejected") else Stopped)(
            answer, step, self._progress[step]["problems"], self._counts
        )

    @property
    def _counts(self) -> Counts:
        return Counts(*self._progress["counts"])

    def _note(self, **progress: Any) -> None:
        self._progress |= progress
        self._ledger.note(self._topic, self._progress)
