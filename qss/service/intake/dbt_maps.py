"""Keep a dbt project's column maps from one manifest to the next, and store those that are parsed late.

A map that comes late is no change of its job. The job changed when the manifest came, so what it was before is kept
with the unparsed SQL, and the two are compared as of that time. Until then the job has no map, and reads everything.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from sqlalchemy import Connection

from qss.catalog.names import maps_of_inputs
from qss.model.columns import packed
from qss.model.edges import EndedEdge
from qss.model.records import Job
from qss.model.sources.dbt import Manifest, ModelSql, Project, ReplacedJob, Unparsed
from qss.model.sources.intake import LineageDelta
from qss.service.intake.lineage import store_lineage
from qss.service.intake.lineage_history import lost_by_jobs
from qss.service.intake.renaming.lineage import carry_ended_edges, jobs_as_renamed, left_views
from qss.service.intake.renaming.plan import Renaming
from qss.sources.dbt.columns import Parsed, key_of, stop_waiting, take_outlines, take_parsed
from qss.store.mesh import builds, definitions, lineage
from qss.store.sources import dbt


def follow_on(
    db: Connection, manifest: Manifest, renaming: Renaming, stored: Mapping[str, Job]
) -> tuple[list[Job], list[EndedEdge]]:
    """The jobs of a manifest that follows another, and the edges that end with it."""
    old, waiting = renaming.old, dbt.unparsed(db, renaming.old.source)
    uncompiled = _unchanged_uncompiled(manifest, old, waiting)
    _keep_waiting(manifest, waiting, uncompiled)
    kept = (uncompiled | _still_stored(manifest, old)) & stored.keys()
    jobs = [replace(job, columns=stored[job.key].columns) if job.key in kept else job for job in manifest.jobs]
    jobs += left_views(renaming, manifest, stored)
    ended = _ended_edges(db, manifest, jobs_as_renamed(renaming, stored), {job.key: job for job in jobs}, waiting)
    return jobs, ended + carry_ended_edges(db, renaming, stored)


def store_parsed(db: Connection, source: str, parsed: Mapping[str, Parsed]) -> None:
    """Store the maps of models that were waiting. Those that another manifest has changed meanwhile are left out."""

    def if_current(id_: str, model: ModelSql) -> Parsed | None:
        return parsed[id_] if id_ in parsed and parsed[id_].query.key == key_of(model) else None

    models = dbt.unparsed(db, source)
    if not (taken := take_parsed(left := dict(models), if_current)):
        return
    jobs = [
        replace(job, columns=packed(maps_of_inputs(taken[id_].maps, job.inputs)))
        for id_, job in lineage.jobs_keyed(db, source, list(taken)).items()
    ]
    columns = {models[id_].table: ",".join(one.query.columns) or None for id_, one in taken.items()}
    records = lineage.datasets_named(db, list(columns)).values()
    datasets = [replace(one, columns=columns[one.name]) for one in records if one.source == source]
    store_lineage(db, LineageDelta(source, datasets, jobs, ended_edges=[*_lost_earlier(db, jobs, models)]))
    (project,) = dbt.projects(db, source)
    project.queries |= {id_: one.query for id_, one in taken.items()}
    definitions.save_outlines(db, take_outlines(taken, project.outlined), project.generated_at)
    dbt.save(db, project)
    dbt.save_unparsed(db, source, left)


def _unchanged_uncompiled(manifest: Manifest, old: Project, waiting: Unparsed) -> set[str]:
    """The models that dbt did not compile this time, and whose earlier SQL still stands."""
    new = manifest.project
    if new.parser != old.parser:
        return set()
    same = {id_ for id_, checksum in new.checksums.items() if checksum == old.checksums.get(id_)}
    same -= {id_ for id_, query in new.queries.items() if query.columns != old.queries.get(id_, query).columns}
    # Where either side is not parsed, only the version can show that the columns are the same.
    unknown = (manifest.unparsed.keys() | waiting.keys()) & manifest.versions.keys()
    same -= {id_ for id_ in unknown if not _is_same_version(id_, manifest, waiting)}
    # A parent that has changed may have a new column, which `select *` would read.
    changed = {new.tables[id_] for id_ in new.checksums.keys() - same if id_ in new.tables}
    inputs = {job.key: job.inputs for job in manifest.jobs}
    return {id_ for id_ in manifest.uncompiled & same if changed.isdisjoint(inputs.get(id_, ()))}


def _keep_waiting(manifest: Manifest, waiting: Unparsed, uncompiled: set[str]) -> None:
    """Add the unparsed SQL of these models, which the manifest lacks, to its own."""
    for id_, model in waiting.items():
        if id_ in uncompiled and manifest.project.tables.get(id_) == model.table:
            for name, parent in list(model.waits_for.items()):
                if parent not in manifest.unparsed:
                    stop_waiting(model, name, waiting[parent], manifest.project.queries.get(parent))
            manifest.unparsed[id_], manifest.versions[id_] = model, model.version


def _still_stored(manifest: Manifest, old: Project) -> set[str]:
    """The models whose stored queries were reused, unless another manifest has come in between."""
    queries = manifest.project.queries
    overtaken = {id_ for id_ in manifest.reused if queries[id_] != old.queries.get(id_)}
    for id_ in overtaken:  # with no map everything crosses, until the next manifest is parsed
        del queries[id_]
    return manifest.reused - overtaken


def _is_same_version(id_: str, manifest: Manifest, waiting: Unparsed) -> bool:
    return id_ in waiting and waiting[id_].version == manifest.versions.get(id_)


def _ended_edges(
    db: Connection, manifest: Manifest, stored: Mapping[str, Job], jobs: Mapping[str, Job], waiting: Unparsed
) -> list[EndedEdge]:
    """What the jobs are known to have stopped reading. An unparsed model is given the job that it replaces."""
    if builds.newest_revision(db) is None:
        return []
    now, edits, caught_up = manifest.project.generated_at, list[tuple[Job, Job | None]](), []
    newest = builds.newest(db, [model.table for model in manifest.unparsed.values()])
    for id_, old in stored.items():
        new, model = jobs.get(id_), manifest.unparsed.get(id_)
        if new and new.inputs == old.inputs and _is_same_version(id_, manifest, waiting):
            if model:
                model.replaces = waiting[id_].replaces
            else:
                caught_up.append(new)
            continue
        if new and model and new.outputs == old.outputs:
            still_read = replace(old, inputs=sorted({*old.inputs} & {*new.inputs}))
            model.replaces = ReplacedJob(still_read, now, newest.get(model.table))
            new = replace(new, columns=old.columns)  # so that only the inputs that it has dropped end now
        if new != old:
            edits.append((old, new))
    return [*lost_by_jobs(db, edits, now), *_lost_earlier(db, caught_up, waiting)]


def _lost_earlier(db: Connection, jobs: list[Job], models: Unparsed) -> Iterator[EndedEdge]:
    """The edges that ended when these jobs' manifests came, as their maps now show."""
    by_time = defaultdict(list)
    for job in jobs:
        if replaced := models[job.key].replaces:
            by_time[replaced.replaced_at].append((replaced, job))
    for time, some in by_time.items():
        newest = {one.last_build.dataset: one.last_build for one, _ in some if one.last_build}
        yield from lost_by_jobs(db, [(one.job, job) for one, job in some], time, newest)
