"""The causes of a dataset's symptoms, as `qss why` gives them."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from qss.causes.lists import named
from qss.causes.merging import Found
from qss.causes.search import MAX_EXAMINED, Search
from qss.causes.symptoms import Symptom
from qss.causes.wording import opted_out
from qss.documents.causes import Cause, Why
from qss.gate.reasons import suspect_words
from qss.lineage.region import Region
from qss.model.arrays import Nodes, numbers
from qss.model.decisions import Incident
from qss.model.limits import MAX_CAUSES, MAX_PAGE
from qss.model.records import Check
from qss.model.words import listed
from qss.scoring.mesh import Mesh

_MOST_CAUSES = 10


def explain(mesh: Mesh, node: int, searches: Sequence[Search], causes: Sequence[Found]) -> Why:
    """`causes` may name a dataset more than once, if the symptoms of several datasets were traced."""
    by_dataset: dict[int, Found] = {}
    for one in causes:
        by_dataset.setdefault(one.dataset, one)
    distinct = list(by_dataset.values())
    suspects = _suspects(mesh, [one for one in causes if one.is_suspected])
    suspects = mesh.catalog.by_id(suspects[suspects != node])
    mended = [cause for dataset, cause in dict(_mended(mesh, node)).items() if dataset not in by_dataset]
    return Why(
        dataset=mesh.catalog[node].id,
        symptoms=[_described(mesh, one.symptom, node) for one in searches if one.symptom.check],
        causes=[*(one.as_cause() for one in distinct[:_MOST_CAUSES]), *mended][:_MOST_CAUSES],
        suspects=mesh.catalog.ids(suspects[:MAX_PAGE]),
        suspect_count=len(suspects),
        notices=[*_notices(mesh, node, searches, distinct)],
    )


def as_recorded(mesh: Mesh, incident: Incident) -> Why:
    """For an incident that has stopped failing, and so has no symptom to start from."""
    return Why(dataset=incident.dataset, symptoms=[], causes=causes_of(mesh, incident), suspects=[], suspect_count=0)


def causes_of(mesh: Mesh, incident: Incident, only_suspected: bool = False) -> list[Cause]:
    """An incident's likely causes, as the last scoring run that looked for them left them."""
    causes = []
    for one in incident.likely_causes or ():
        for node in mesh.catalog.with_ids([one.dataset]).tolist():
            cause = Cause(domain=mesh.catalog[node].domain, owners=mesh.owners(node), **one._asdict())
            if has_opted_out := mesh.structure.opted_out[node]:  # perhaps since the evidence was found
                cause.evidence = [opted_out(one.dataset)]
            if not only_suspected or (one.is_suspected and not has_opted_out):
                causes.append(cause)
    return causes


def _mended(mesh: Mesh, node: int) -> Iterator[tuple[int, Cause]]:
    """The causes whose fault is over, though this dataset or one that it reads has not been built since."""
    for reached, reason in islice(mesh.suspected(node), MAX_CAUSES):
        for cause in mesh.catalog.with_ids([reason.cause]).tolist() if reason.until else ():
            evidence = [f"{mesh.catalog[node].id} {suspect_words(mesh, reached, reason)}."]
            about = {"dataset": reason.cause, "domain": mesh.catalog[cause].domain, "owners": mesh.owners(cause)}
            yield cause, Cause(**about, columns=reason.cause_columns, certainty=reason.certainty, evidence=evidence)


def _described(mesh: Mesh, symptom: Symptom, asked_about: int) -> str:
    if symptom.dataset == asked_about:
        return symptom.description
    return f"{symptom.description} on {mesh.catalog[symptom.dataset].id}"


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
        yield opted_out(name)
    elif not symptoms:
        nothing = f"No check fails, and no anomaly is open, on {name} or on what it is built from."
        has_checks = mesh.qualities[node].has_checks
        yield nothing if has_checks else f"{nothing} It has no checks, so that is no proof that it is sound."
    elif not causes:
        yield "Nothing is known against that column, or what it is built from. That is no proof that it is sound."
    if unmapped := {one.dataset for search in searches for one in search.candidates.values() if not one.is_mapped}:
        tables = named(mesh, mesh.catalog.by_id(unmapped).tolist())
        yield f"There is no column map, or only part of one, for {tables}, so from there the search goes by table."
    if never := [one.check.label for one in symptoms if one.check and one.has_never_passed]:
        yield f"No earlier pass of {listed(never)} is known, so this may be an old fault, or a wrong check."
    if causes and causes[0].rank.rivals:
        tied = named(mesh, [causes[0].dataset, *causes[0].rank.rivals])
        yield f"{tied} cannot be told apart. A check or a profile on each would settle it next time."
    if any(one.is_cut_short for one in searches):
        yield f"The search stopped at about {MAX_EXAMINED} datasets, so the fault may have begun further up."
    if len(causes) > _MOST_CAUSES:
        yield f"These are the first {_MOST_CAUSES} of {len(causes):,} candidates."
    if symptoms and not mesh.catalog[node].in_lineage:
        yield f"{name} is in no lineage, so nothing upstream was looked at; see `qss doctor`."
