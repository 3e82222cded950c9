"""Remember what a job stops reading, for as long as something that it built from that may turn out to be bad.

A table changes with its next build, and a view at once. So all this runs before the new builds are stored.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection

from qss.lineage.builds import ALWAYS_RUNNING, EVER, INSTANT, NEVER
from qss.model.edges import EndedEdge, ended_edges_of, outgrown_edges_of
from qss.model.records import Build, Job
from qss.model.sources.dbt import SOURCE as DBT
from qss.model.sources.runs import Run, Write
from qss.sources.openlineage.job_edges import job_of
from qss.store.mesh import builds, ended_edges, unsettled
from qss.store.mesh.changes import next_structure

LONGEST_UNNOTICED = timedelta(days=31)
"""The longest that data is assumed to have been bad before a check failed on it."""


def lost_by_jobs(
    db: Connection, edits: Sequence[tuple[Job, Job | None]], now: datetime, newest: Mapping[str, Build] | None = None
) -> Iterator[EndedEdge]:
    """Yield what edited jobs no longer read. For edits of the past, give the builds that were `newest` then."""
    if not edits or builds.newest_revision(db) is None:
        return
    if newest is None:
        newest = builds.newest(db, [*{name for old, _ in edits for name in old.outputs}])
    ended = sorted(ended_edges.into(db, [*{name for old, _ in edits for name in old.outputs}]), key=lambda e: e.until)
    outgrown = {edge[:2]: edge for edge in ended if edge.was_all}
    for old, new in edits:
        for name in old.outputs:
            built = newest.get(name)
            until = built.finished_at if built and built.kind not in ALWAYS_RUNNING else (new and new.changed_at) or now
            edges = list(ended_edges_of(old, new, name, until))
            # A dbt model is often edited, and so loses its map, long before it is built.
            if new and built and built.finished_at <= now and new.source.startswith(f"{DBT}:"):
                edges += outgrown_edges_of(old, new, name, until)
            for edge in edges:
                earlier = outgrown.get(edge[:2])
                # With no build since an earlier change, it still reads what it did before that.
                yield (
                    earlier._replace(until=until) if earlier and built and built.finished_at <= earlier.until else edge
                )


def lost_by_runs(
    db: Connection, job: str, seen: Mapping[str, list[Write]], standing: Mapping[str, list[Write]], arrived: list[Run]
) -> Iterator[EndedEdge]:
    """Yield the edges that a job's newer complete runs no longer have. Failed runs built nothing, and are ignored."""
    for output, writes in seen.items():
        complete = [one for one in standing[output] if one.replaces_at]
        same = [(one.inputs, one.columns) for one in complete]
        if replaced := [one for one in writes if one.replaces_at and (one.inputs, one.columns) not in same]:
            known = [*builds.newest(db, [output]).values()]
            known += [build for run in arrived for build in run.builds() if build.dataset == output]
            is_table = bool(known) and all(build.kind not in ALWAYS_RUNNING for build in known)
            newer = [run for run in arrived if not complete or any(one.run == run.id for one in complete)]
            began = min([run.started_at or run.time for run in newer] or [one.time for one in complete])
            for one in replaced:
                until = one.time if is_table else began - INSTANT
                ended = ended_edges_of(job_of(job, output, [one]), job_of(job, output, complete), output, until)
                yield from (edge._replace(last_run_at=one.time) for edge in ended)


def remember(db: Connection, edges: Iterable[EndedEdge]) -> None:
    in_order = sorted(edges, key=lambda edge: (edge.until, edge.last_run_at or NEVER))
    if latest := {edge._replace(until=EVER, last_run_at=None): edge for edge in in_order}:
        ended_edges.add(db, [*latest.values()])
        next_structure(db, (name for edge in latest for name in edge[:2]))


def forget_old(db: Connection, now: datetime) -> None:
    if names := ended_edges.forget(db, before=min(now, unsettled.first_failure_time(db) or now) - LONGEST_UNNOTICED):
        next_structure(db, names)
