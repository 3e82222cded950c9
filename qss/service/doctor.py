"""Everything that needs attention, in one list."""

from collections.abc import Iterator

from qss.model.documents import Diagnosis, Finding
from qss.model.requests import Request
from qss.scoring.diagnosis import at_most, diagnose
from qss.service.atlas_admin import atlas_findings
from qss.service.core import Service
from qss.store import outbox


def doctor(service: Service, _: Request) -> Diagnosis:
    mesh = service.snapshot().mesh
    findings = at_most([*atlas_findings(service), *_outbox_findings(service), *diagnose(mesh)])
    return Diagnosis(
        ok=all(finding.level != "error" for finding in findings),
        store=service.store.location,
        datasets=int(mesh.listed.sum()),
        edges=len(mesh.graph.upstream),
        findings=findings,
    )


def _outbox_findings(service: Service) -> Iterator[Finding]:
    with service.store.read() as db:
        destinations = outbox.totals(db)
    for one in destinations:
        if one.dead:
            message = f"{one.dead:,} messages for {one.name} were given up on; see `qss outbox list --dead`"
            yield Finding(code="dead_letters", level="error", message=message)
        if one.error and one.pending:
            message = f"{one.pending:,} messages wait for {one.name}: {one.error}"
            yield Finding(code="destination_down", level="warning", message=message)
