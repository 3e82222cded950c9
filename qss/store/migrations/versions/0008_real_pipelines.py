"""What blocks by itself, data sources, kinds of builds, and each job's edges by output."""

import json
import re
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from qss.catalog.names import stem
from qss.model.paths import split_partition
from qss.store.migrations.columns import Time, key, required

revision = "0008"
down_revision = "0007"

_NAME, _COLUMNS, _STATUS, _TYPE, _ROWS_CHECKED, _ARGUMENTS, _LENGTH = 0, 1, 2, 3, 8, 10, 14
"""In a check, which is stored as an array."""
_GX_TYPES = ("expect_", "unexpected_rows")
_DBT_BUILD = re.compile(r"\.build\.test$")


def _table(name: str, *plain: str, **typed: Any) -> sa.TableClause:
    return sa.table(name, *map(sa.column, plain), *(sa.column(column, kind) for column, kind in typed.items()))


_flags = dict.fromkeys(("needed", "unsettled", "partial", "empty_batch"), sa.Boolean)
_results = _table("results", "serial", "dataset", "suite", "partition", time=Time, checks=sa.JSON, **_flags)
_builds = _table("builds", "dataset", "kind", partitions=sa.JSON)
_jobs = _table("jobs", "source", "key", "columns", inputs=sa.JSON, outputs=sa.JSON, changed_at=Time)
_projects = _table("dbt_projects", "source", "project")
_retirements = _table("retirements", "dataset", "suite", "partition")
_decisions = _table("decisions", "id", covers=sa.JSON)


def upgrade() -> None:
    op.add_column("state", sa.Column("auto_block", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("datasets", sa.Column("columns", sa.Text))
    op.add_column("results", sa.Column("data_source", sa.Text))
    op.add_column("results", sa.Column("sampled", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("builds", sa.Column("partitions", sa.JSON))
    op.add_column("builds", sa.Column("data_source", sa.Text))
    op.add_column("former_feeds", sa.Column("was_all", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("former_feeds", sa.Column("last_run_at", Time))
    op.create_index("builds_by_kind", "builds", ["kind", "dataset"])
    op.create_index("builds_by_time", "builds", ["dataset", "finished_at"])
    op.drop_index("runs_by_replacement", "runs")
    for column in ("replaces_at", "flows", "columns"):
        op.drop_column("runs", column)
    outputs = op.create_table("job_outputs", key("job", sa.Text), key("output", sa.Text), required("writes", sa.JSON))
    first_passes = op.create_table("first_passes", key("name", sa.Text), required("checks", sa.JSON))
    renames = op.create_table(
        "renames", key("old", sa.Text), key("new", sa.Text), required("time", Time), required("stem", sa.Text)
    )
    op.create_index("renames_by_stem", "renames", ["stem"])

    db = op.get_bind()
    _give_dbts_tests_one_suite(db)
    _mark_serious_failures(db)
    _name_partition_folders(db)
    _mark_snapshots(db)
    _note_fresh_sources(db)
    op.bulk_insert(first_passes, _first_passes(db))
    op.bulk_insert(outputs, _job_outputs(db))
    op.bulk_insert(renames, _renames(db))
    # Paths that were spelt apart are now one dataset, so no cached lineage may be used, and all is scored again.
    db.execute(sa.text("UPDATE state SET structure_key = structure_key || '+', writes = writes + 1"))


def _give_dbts_tests_one_suite(db: sa.Connection) -> None:
    """OpenLineage's dbt integration named them apart under `dbt build`."""
    under_build = _results.c.partial & _results.c.suite.like("%.build.test")
    renamed = {old: _DBT_BUILD.sub(".test", old) for old in db.scalars(sa.select(_results.c.suite).where(under_build))}
    for old, new in renamed.items():
        db.execute(_results.update().where(_results.c.suite == old).values(suite=new))
    for old in db.scalars(sa.select(_retirements.c.suite).where(_retirements.c.suite.in_(renamed))).all():
        db.execute(_retirements.update().where(_retirements.c.suite == old).values(suite=renamed[old]))
    for id_, covers in db.execute(sa.select(_decisions)).all() if renamed else ():
        moved = [[dataset, renamed.get(suite, suite), *rest] for dataset, suite, *rest in covers]
        db.execute(_decisions.update().where(_decisions.c.id == id_).values(covers=moved))


def _mark_serious_failures(db: sa.Connection) -> None:
    """So that `auto_block`, once it is set, applies to what fails already."""
    failures = sa.select(_results.c.serial, _results.c.suite, _results.c.checks).where(_results.c.unsettled)
    for serial, suite, checks in db.execute(failures).all():
        marks = ["always" if suite.startswith("dbt:") else "once_passed" if _is_gx(one) else None for one in checks]
        if any(marks):
            marked = [
                [*check, *[None] * (_LENGTH - len(check)), mark] for check, mark in zip(checks, marks, strict=True)
            ]
            db.execute(_results.update().where(_results.c.serial == serial).values(checks=marked))


def _first_passes(db: sa.Connection) -> list[dict[str, Any]]:
    """Of GX's checks: from the present evidence, and from the whole past of the datasets that have a failure."""
    failing = sa.select(_results.c.dataset).where(_results.c.unsettled).correlate(None)
    wanted = (_results.c.needed | _results.c.dataset.in_(failing)) & ~_results.c.empty_batch
    rows = sa.select(_results.c.dataset, _results.c.suite, _results.c.time, _results.c.checks).where(wanted)
    passes: dict[str, dict[str, float]] = defaultdict(dict)
    for name, suite, time, checks in db.execute(rows.order_by(_results.c.time).execution_options(yield_per=1_000)):
        for check in checks:
            by_name = "\n".join((suite, check[_NAME], *check[_COLUMNS]))
            if (
                _is_gx(check)
                and check[_STATUS] == "passed"
                and check[_ROWS_CHECKED] != 0
                and by_name not in passes[name]
            ):
                passes[name][by_name] = _in_utc(time).timestamp()
                passes[name].setdefault(f"{check[_TYPE]} {check[_ARGUMENTS]}", passes[name][by_name])
    return [{"name": name, "checks": checks} for name, checks in passes.items() if checks]


def _name_partition_folders(db: sa.Connection) -> None:
    """A partition's folder is now part of its table, and must keep its own evidence there."""
    for table in (_results, _retirements):
        for name in db.scalars(sa.select(table.c.dataset).where(table.c.dataset.like("%=%")).distinct()).all():
            unnamed = table.update().where(table.c.dataset == name, table.c.partition.is_(None))
            db.execute(unnamed.values(partition=split_partition(name)[1]))
    for name in db.scalars(sa.select(_builds.c.dataset).where(_builds.c.dataset.like("%=%")).distinct()).all():
        if partition := split_partition(name)[1]:
            db.execute(_builds.update().where(_builds.c.dataset == name).values(partitions=[partition]))


def _mark_snapshots(db: sa.Connection) -> None:
    for text in db.scalars(sa.select(_projects.c.project)).all():
        for id_, name in json.loads(text)["tables"].items():
            if id_.startswith("snapshot."):
                db.execute(_builds.update().where(_builds.c.dataset == name).values(kind="snapshot"))


def _note_fresh_sources(db: sa.Connection) -> None:
    """So that one which is missing from the next freshness run is noticed."""
    for source, text in db.execute(sa.select(_projects)).all():
        project, measured = json.loads(text), {}
        current = sa.select(_results.c.dataset, _results.c.time, _results.c.checks).where(_results.c.needed)
        for name, time, checks in db.execute(current.where(_results.c.suite == source).order_by(_results.c.time)):
            if any(check[_TYPE] == "freshness" and check[_STATUS] == "passed" for check in checks):
                measured[name] = _in_utc(time).isoformat()
        sources = {id_: test[1][0] for id_, test in project["tests"].items() if id_.startswith("source.")}
        project["fresh_at"] = {id_: measured[name] for id_, name in sources.items() if name in measured}
        db.execute(_projects.update().where(_projects.c.source == source).values(project=json.dumps(project)))


def _job_outputs(db: sa.Connection) -> list[dict[str, Any]]:
    """The edges that stand, each as if one complete run had written them."""
    rows = []
    for job in db.execute(sa.select(_jobs).where(_jobs.c.source == "openlineage", _jobs.c.changed_at.is_not(None))):
        output, time = job.outputs[0], _in_utc(job.changed_at).isoformat()
        if job.key.endswith(ending := f" -> {output}"):
            write = ["", None, time, time, job.inputs, job.columns]
            rows.append({"job": job.key.removesuffix(ending), "output": output, "writes": [write]})
    return rows


def _renames(db: sa.Connection) -> list[dict[str, Any]]:
    """Of the names that have been written again since. The others are still aliases of their new names."""
    jobs = db.execute(sa.select(_jobs).where(_jobs.c.source == "openlineage", _jobs.c.key.like("(rename) %")))
    return [
        {"old": one.inputs[0], "new": one.outputs[0], "time": one.changed_at, "stem": stem(one.inputs[0])}
        for one in jobs
    ]


def _is_gx(check: list[Any]) -> bool:
    return len(check) > _ARGUMENTS and check[_ARGUMENTS] is not None and (check[_TYPE] or "").startswith(_GX_TYPES)


def _in_utc(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)
