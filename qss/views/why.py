"""The causes of a dataset's symptoms, as `qss why` gives them."""

from collections.abc import Iterator, Sequence

import numpy as np

from qss.causes.merging import Found
from qss.causes.search import Search
from qss.causes.wording import listed
from qss.documents.causes import Cause, Why
from qss.lineage.region import Region
from qss.model.arrays import Nodes, numbers
from qss.model.decisions import Incident
from qss.model.limits import MAX_PAGE
from qss.model.records import Check
from qss.scoring.mesh import Mesh

_MOST_CAUSES = 10


def explain(mesh: Mesh, node: int, searches: Sequence[Search], causes: Sequence[Found]) -> Why:
    symptoms, by_dataset = [one.symptom for one in searches], dict[int, Found]()
    for one in causes:
        by_dataset.setdefault(one.dataset, one)
    first = list(by_dataset.values())
    suspects = _suspects(mesh, [one for one in causes if one.is_suspected])
    suspects = mesh.catalog.by_id(suspects[suspects != node])
    return Why(
        dataset=mesh.catalog[node].id,
        symptoms=[
            one.description + f" on {mesh.catalog[one.dataset].id}" * (one.dataset != node)
            for one in symptoms
            if one.check
        ],
        causes=[one.as_cause() for one in first[:_MOST_CAUSES]],
        suspects=mesh.catalog.ids(suspects[:MAX_PAGE]),
        suspect_count=len(suspects),
        notices=[*_notices(mesh, node, searches, first)],
    )


def as_recorded(mesh: Mesh, incident: Incident) -> Why:
    """For an incident that has stopped failing, and so has no symptom to start from."""
    return Why(dataset=incident.dataset, symptoms=[], causes=causes_of(mesh, incident), suspects=[], suspect_count=0)


def causes_of(mesh: Mesh, incident: Incident, only_suspected: bool = False) -> list[Cause]:
    """An incident's likely causes, as the last scoring run that looked for them left them."""
    stored = (one for one in incident.likely_causes or () if one.is_suspected or not only_suspected)
    return [
        Cause(domain=mesh.catalog[node].domain, owners=mesh.owners(node), **one._asdict())
        for one in stored
        for node in mesh.catalog.with_ids([one.dataset]).tolist()
    ]


def _suspects(mesh: Mesh, causes: Sequence[Found]) -> Nodes:
    """What is built from these causes' columns, and may have their fault."""
    columns = mesh.structure.columns
    places = [at for one in causes for at in columns.places_of(one.dataset, Check("", tuple(one.columns), "failed"))]
    if not places:
        return numbers()
    region = Region(columns.below, places)
    nodes = region.datasets[region.by_dataset(region.hops) > 0]
    return np.asarray(nodes[mesh.listed[nodes] & ~mesh.structure.opted_out[nodes]])


def _notices(mesh: Mesh, node: int, searches: Sequence[Search], causes: Sequence[Found]) -> Iterator[str]:
    name, symptoms = mesh.catalog[node].id, [one.symptom for one in searches]
    if mesh.structure.opted_out[node]:
        yield f"The domain of {name} has opted out of scoring, so nothing is known of it."
    elif not symptoms:
        unchecked = (
            "" if mesh.qualities[node].has_checks else " It has no checks, so that is no proof that it is sound."
        )
        yield f"No check fails, and no anomaly is open, on {name} or on what it is built from.{unchecked}"
    elif not causes:
        yield "Nothing is known against that column, or what it is built from. That is no proof that it is sound."
    unmapped = {one.dataset for search in searches for one in search.candidates.values() if not one.is_mapped}
    if unmapped:
        jobs = listed(mesh.catalog.ids(mesh.catalog.by_id(unmapped)))
        yield f"There is no column map for the job that builds {jobs}, so from there it goes by table."
    if never := [one.description for one in symptoms if one.check and not one.is_anomaly and not one.passed_at]:
        yield f"No earlier pass is known where {listed(never)}, so this may be an old fault, or a wrong check."
    if causes and causes[0].rank.rivals:
        tied = listed(mesh.catalog.ids([causes[0].dataset, *causes[0].rank.rivals]))
        yield f"{tied} cannot be told apart. A check or a profile on each would settle it next time."
    if len(causes) > _MOST_CAUSES:
        yield f"These are the first {_MOST_CAUSES} of {len(causes):,} candidates."
    if symptoms and not mesh.catalog[node].in_lineage:
        yield f"{name} is in no lineage, so nothing upstream was looked at; see `qss doctor`."
