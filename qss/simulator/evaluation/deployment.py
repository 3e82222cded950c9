"""A QSS store with a clock that is set by hand. It is told of each step, and asked what its users would ask."""

import json
import sqlite3
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from qss.documents import operations as op
from qss.documents import requests as ask
from qss.documents.answers import Quality
from qss.documents.causes import WhyQuery
from qss.documents.coverage import CoverageQuery
from qss.documents.monitors import SentProfiles
from qss.documents.stewardship import IncidentQuery
from qss.model.columns import WHOLE
from qss.model.records import Edge
from qss.service.core import Service
from qss.service.dispatch import perform
from qss.service.scheduler import score
from qss.simulator import artifacts
from qss.simulator.company.nights import Stage
from qss.store.database import Store

_LENIENT = "exposed_only"
_POLICY = f"domains: {{{_LENIENT}: {{hold_unexposed: false}}}}"
"""A consumer that owns nothing, so that one store answers both ways. Everything else has the defaults."""
_ALL = 1_000


@dataclass(frozen=True)
class Setup:
    """What a company sends."""

    name: str
    edges: Collection[Edge]
    profiles: bool = True


@dataclass(frozen=True)
class Reading:
    flagged: Collection[str]
    """Degraded, critical or suspect."""
    not_yet: Collection[str] = ()
    """Those of them that have no fault of their own, and are said not to be built from the bad data yet."""
    held: Collection[str] = ()
    """Those whose readers the gate holds."""
    held_if_exposed: Collection[str] = ()
    """The same, with `hold_unexposed: false`."""
    incident_on: str | None = None
    """The first dataset in `qss incidents`, leaving out those that were there before the trial."""
    blamed: str | None = None
    """That incident's likely cause, or else its dataset."""
    first_of_why: str | None = None
    """The first cause that `qss why` gives for that dataset."""


class Deployment:
    def __init__(self, file: Path, setup: Setup, now: datetime | None = None) -> None:
        self.file, self.setup, self.now = file, setup, now or datetime(2026, 1, 1, tzinfo=UTC)
        self._began, is_new = self.now, not file.exists()
        self.service = Service(Store(f"sqlite:///{file}"), clock=lambda: self.now)
        if is_new:
            perform(self.service, op.APPLY_POLICY, ask.PolicyFiles(files=[ask.PolicyFile(name="policy", text=_POLICY)]))

    def copy(self, file: Path) -> "Deployment":
        with closing(sqlite3.connect(self.file)) as source, closing(sqlite3.connect(file)) as target:
            source.backup(target)
        return Deployment(file, self.setup, self.now)

    def play(self, stage: Stage) -> None:
        """Send each step at its own time, and then score."""
        for time, kind, body in stage.steps:
            self.now = time
            if kind != "profile":
                self._ingest(artifacts.manifest(body, self.setup.edges, time) if kind == "sql" else body)
            elif self.setup.profiles:
                perform(self.service, op.PROFILE, SentProfiles.model_validate(body))
        self.now = stage.read_at
        score.run(self.service, ask.ScoreRequest())

    def read(self) -> Reading:
        datasets = perform(self.service, op.DATASETS, ask.DatasetQuery(limit=_ALL)).items
        flagged = {one.dataset for one in datasets if one.status in ("degraded", "critical") or one.suspect}
        names = [one.dataset for one in datasets]
        incidents = perform(self.service, op.INCIDENTS, IncidentQuery(limit=_ALL)).items
        head = next((one for one in incidents if one.opened_at > self._began and one.state != "clearing"), None)
        return Reading(
            flagged,
            not_yet={name for name in flagged if _is_not_yet_exposed(self.quality(name))},
            held=self._held(names, None),
            held_if_exposed=self._held(names, _LENIENT),
            incident_on=head.dataset if head else None,
            blamed=head.likely_cause or head.dataset if head else None,
            first_of_why=self._first_of_why(head.dataset) if head else None,
        )

    def quality(self, dataset: str) -> Quality:
        return perform(self.service, op.QUALITY, ask.QualityQuery(id=dataset, risks=_ALL))

    def checks_to_add(self, count: int) -> list[tuple[str, str]]:
        """The first of `qss coverage`, each as a table and a column or WHOLE."""
        items = perform(self.service, op.COVERAGE, CoverageQuery(limit=count)).items
        return [(one.dataset, one.column or WHOLE) for one in items]

    def close(self) -> None:
        self.service.store.close()

    def _ingest(self, document: object) -> None:
        if errors := perform(self.service, op.INGEST, ask.Upload(content=json.dumps(document).encode())).errors:
            raise RuntimeError(f"QSS could not read what the simulator sent: {errors[0]}")

    def _held(self, datasets: Sequence[str], consumer: str | None) -> set[str]:
        answer = perform(self.service, op.GATE, ask.GateRequest(dataset=[*datasets], consumer=consumer))
        return {verdict.dataset for verdict in answer.datasets if verdict.held}

    def _first_of_why(self, dataset: str) -> str | None:
        causes = perform(self.service, op.WHY, WhyQuery(id=dataset)).causes
        return causes[0].dataset if causes else None


def _is_not_yet_exposed(quality: Quality) -> bool:
    has_own_fault = quality.own_score not in (None, 100) or quality.anomalies
    labels = [one.exposure for one in quality.upstream_risks] + [one.exposure for one in quality.upstream_anomalies]
    return not has_own_fault and {*labels, *(one.exposure for one in quality.suspected)} == {"not_yet"}
