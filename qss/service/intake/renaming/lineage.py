"""The lineage around a rename: the model's edges go with it, and the table that it leaves keeps its own."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from sqlalchemy import Connection

from qss.catalog.names import folded
from qss.model.columns import packed, unpacked
from qss.model.edges import EndedEdge
from qss.model.records import NO_TABLE, Dataset, Job
from qss.model.sources.dbt import Invocation, LeftTable, Manifest, Outcome, Project
from qss.service.intake.lineage_history import lost_by_jobs
from qss.service.intake.renaming.plan import Renaming
from qss.store.mesh import ended_edges, lineage, unsettled

_LEFT = "(left) "
"""Begins the key of the job of a view that was left."""


def removed_with_failures(db: Connection, renaming: Renaming, manifest: Manifest) -> list[str]:
    """The tables of the models that are gone, and whose bad rows may still be there or downstream."""
    old = renaming.old
    gone = {*old.tables.values()} - renaming.tables.keys() - {one.name for one in manifest.datasets}

    def has_failed(name: str) -> bool:
        return any(one.fails and one.suite == old.source for one in unsettled.results_since_failure(db, [name]))

    return sorted(filter(has_failed, unsettled.names_with_failures(db, names=sorted(gone)))) if gone else []


def left_tables(renaming: Renaming, removed: Iterable[str]) -> dict[str, LeftTable]:
    moved, time = renaming.moved, renaming.new.generated_at
    left = {
        name: one._replace(renamed_to=moved.get(one.renamed_to, one.renamed_to))
        for name, one in renaming.old.left.items()
    }
    left |= {was: LeftTable(now, time) for was, now in moved.items()}
    left |= dict.fromkeys(removed, LeftTable("", time))
    return {name: one for name, one in left.items() if name not in renaming.taken}


def left_datasets(db: Connection, manifest: Manifest) -> list[Dataset]:
    """The records of the tables that were left, unless the project has come to read them as sources."""
    source, left = manifest.project.source, manifest.project.left
    names = sorted(left.keys() - {one.name for one in manifest.datasets}) if left else []
    stored = lineage.datasets_named(db, names)
    return [
        replace(
            stored.get((source, name)) or Dataset(source, name),
            renamed_to=left[name].renamed_to or NO_TABLE,
            dropped_at=left[name].time,
            written_at=None,
        )
        for name in names
    ]


def left_views(renaming: Renaming, manifest: Manifest, stored: Mapping[str, Job]) -> Iterator[Job]:
    """The jobs of the views that were left, which go on showing what their inputs hold."""
    if not (left := manifest.project.left):
        return
    known = left.keys() | {one.name for one in manifest.datasets}
    views = {*renaming.old.views} & renaming.ids.keys()
    for key, job in stored.items():
        if (key in views or key.startswith(_LEFT)) and job.outputs[0] in left and known.issuperset(job.inputs):
            yield replace(job, key=_LEFT + job.outputs[0])


def jobs_as_renamed(renaming: Renaming, stored: Mapping[str, Job]) -> dict[str, Job]:
    """The stored jobs, as they would be if the models had always had their new names."""
    tables = renaming.tables

    def renamed(job: Job) -> Job:
        if job.key.startswith(_LEFT) or tables.keys().isdisjoint((*job.inputs, *job.outputs)):
            return job
        return Job(
            job.source,
            renaming.ids.get(job.key, job.key),
            sorted(tables.get(name, name) for name in job.inputs),
            [tables.get(name, name) for name in job.outputs],
            columns=packed({tables.get(name, name): one for name, one in unpacked(job.columns).items()}),
        )

    return {job.key: job for job in map(renamed, stored.values())}


def carry_ended_edges(db: Connection, renaming: Renaming, stored: Mapping[str, Job]) -> list[EndedEdge]:
    """The ended edges to add: those of the renamed models under their new names, and those into their old tables."""
    if not (moved := renaming.moved):
        return []
    own = ended_edges.into(db, [*renaming.old.tables.values()])
    carried = [one for one in own if one.upstream in moved or one.downstream in moved]
    # The model answers for what its own project built from it. With both, one failure would be two incidents.
    ended_edges.remove(db, [one for one in carried if one.downstream not in moved])
    ended: list[tuple[Job, Job | None]] = [(job, None) for job in stored.values() if job.outputs[0] in moved]
    return [
        *(one._replace(upstream=moved.get(one[0], one[0]), downstream=moved.get(one[1], one[1])) for one in carried),
        *lost_by_jobs(db, ended, renaming.new.generated_at),
    ]


def without_left_tables(project: Project, invocation: Invocation) -> Invocation:
    """An invocation less its builds of tables that their models have left, and its passes on those."""
    if not project.left:
        return invocation
    former: dict[str, list[str]] = {}
    for name, one in project.left.items():
        former.setdefault(one.renamed_to, []).append(name)

    def are_the_old(names: set[str], table: str) -> bool:
        def has(stored: str) -> bool:
            return any("." in name and f".{folded(stored)}".endswith(f".{folded(name)}") for name in names)

        return any(map(has, former.get(table, ()))) and not has(table)

    def counts(outcome: Outcome) -> bool:
        test = project.tests.get(outcome.unique_id)
        return (
            outcome.status != "passed"
            or not test
            or not any(are_the_old({*outcome.tables}, one) for one in test.datasets)
        )

    old = {id_ for id_, name in invocation.tables.items() if are_the_old({name}, project.tables.get(id_, ""))}
    return replace(
        invocation,
        outcomes=list(filter(counts, invocation.outcomes)),
        tables={id_: name for id_, name in invocation.tables.items() if id_ not in old},
        built={id_: step for id_, step in invocation.built.items() if id_ not in old},
    )
