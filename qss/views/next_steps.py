"""The commands that fit the state of an incident, for its owner and for those whom it holds."""

from collections.abc import Iterable

from qss.documents.failures import Held, NextStep
from qss.documents.stewardship import IncidentSummary
from qss.lineage.columns import owners
from qss.model.shell import about, command
from qss.model.sources.dbt import SOURCE as DBT
from qss.scoring.mesh import Mesh
from qss.views.failures import reruns

RERUN = "Once it is fixed:"
ACKNOWLEDGE = "On it?"
OVERRIDE = "Is the data right after all?"
ACCEPT = "Is it normal?"
REBUILD = "To rebuild with dbt:"
RECOVERY = "What to rebuild, in order:"
RELEASE = "To go on anyway:"
WHY = "The evidence, and what else is suspect:"

_MOST_RELEASES = 3
_MOST_RERUN = 20


def for_anybody(mesh: Mesh, node: int | None, incident: IncidentSummary, held: Held) -> list[NextStep]:
    if incident.state in ("clearing", "cleared"):
        return []
    releases = to_go_on(incident, held.by_domain)
    if incident.state == "recovering":
        return [*to_rebuild(mesh, node, incident), *releases]
    return [*to_mend(mesh, node, incident), *to_explain(incident), *releases]


def to_mend(mesh: Mesh, node: int | None, incident: IncidentSummary) -> list[NextStep]:
    """For the owner of a dataset that is failing."""
    to_rerun = reruns(mesh, node, mesh.qualities[node].failures[:_MOST_RERUN]) if node is not None else ()
    name, can_override = incident.dataset, incident.blocking and bool(incident.failing_checks)
    return _steps(
        *((RERUN, one) for one in to_rerun),
        (ACKNOWLEDGE, None if incident.acknowledged_by else command("qss", "ack", incident.id)),
        (ACCEPT, about("accept", name, "--reason", "WHY") if incident.anomalies else None),
        (OVERRIDE, about("override", name, "--reason", "WHY") if can_override else None),
    )


def to_explain(incident: IncidentSummary) -> list[NextStep]:
    return _steps((WHY, about("why", incident.dataset)))


def to_rebuild(mesh: Mesh, node: int | None, incident: IncidentSummary) -> list[NextStep]:
    """Once it is fixed, and what was built from it is not."""
    exposed = owners(mesh.exposed[node].places).tolist() if node is not None and node in mesh.exposed else ()
    has_dbt = any(source.partition(":")[0] == DBT for one in exposed for source in mesh.catalog[one].sources)
    return _steps(
        (REBUILD, command("qss", "dbt", "rebuild", incident.id) if has_dbt else None),
        (RECOVERY, command("qss", "recovery", incident.id)),
    )


def to_go_on(incident: IncidentSummary, consumers: Iterable[str]) -> list[NextStep]:
    release = ("qss", "release", incident.id, "--consumer")
    some = [*dict.fromkeys(consumers)][:_MOST_RELEASES]
    return _steps(*((RELEASE, command(*release, one, "--for", "4h", "--reason", "WHY")) for one in some))


def _steps(*pairs: tuple[str, str | None]) -> list[NextStep]:
    return [NextStep(when=when, command=line) for when, line in pairs if line]
