"""What lets a process follow the store by its changes: a log of them, jobs by output, and a saved mesh."""

import sqlalchemy as sa
from alembic import op

from qss.store.migrations.columns import Time, key, required

revision = "0009"
down_revision = "0008"

_jobs = sa.table("jobs", sa.column("source"), sa.column("key"), sa.column("outputs", sa.JSON))


def upgrade() -> None:
    op.create_table(
        "changes",
        sa.Column("revision", sa.BigInteger, primary_key=True, autoincrement=False),
        required("key", sa.BigInteger),
        sa.Column("names", sa.JSON),
    )
    op.execute("INSERT INTO changes SELECT revision, 0, NULL FROM state")
    op.create_table(
        "saved_mesh",
        key("revision", sa.BigInteger),
        key("part", sa.Integer),
        required("format", sa.Text),
        required("content", sa.LargeBinary),
    )
    op.add_column("scoring", sa.Column("removals", sa.BigInteger, nullable=False, server_default="0"))
    op.create_index("former_feeds_by_output", "former_feeds", ["downstream"], postgresql_using="hash")
    op.add_column("holds", sa.Column("last_write", sa.BigInteger))
    op.create_index("holds_by_write", "holds", ["last_write"])
    op.create_index("holds_by_release", "holds", ["released_at"])
    op.execute("UPDATE state SET writes = writes + 1")  # so that the next run is a real one, and saves the mesh
    _index_jobs_by_output()
    _let_partitions_be_shadowed()
    _keep_unparsed_sql()
    _allow_thinning()


def _allow_thinning() -> None:
    op.add_column("state", sa.Column("thins", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("scoring", sa.Column("thinned_at", Time))
    columns = key("id", sa.Text), key("dataset", sa.Text), required("received_at", Time)
    op.create_table("thinned_results", *columns, sqlite_with_rowid=False)


def _keep_unparsed_sql() -> None:
    op.add_column("dbt_projects", sa.Column("unparsed", sa.Text))


def _index_jobs_by_output() -> None:
    table = op.create_table("jobs_by_output", *(required(name, sa.Text) for name in ("output", "source", "key")))
    db = op.get_bind()
    for some in db.execute(sa.select(_jobs)).partitions(10_000):
        if rows := [{"output": name, "source": job.source, "key": job.key} for job in some for name in {*job.outputs}]:
            db.execute(sa.insert(table), rows)
    op.create_index("jobs_by_output_name", "jobs_by_output", ["output"])


def _let_partitions_be_shadowed() -> None:
    """A result with no shadow is simply read, and the next result of its dataset gives it one."""
    op.add_column("results", sa.Column("shadow", sa.Text))
    op.drop_index("results_needed", "results")
    op.drop_index("results_by_run", "results")
    op.create_index("results_needed", "results", ["dataset", "needed", "shadow", "time"])
    for name, columns, only in (
        ("results_by_run", ["dataset", "run", "needed"], sa.text("run IS NOT NULL")),
        ("results_shadowed", ["dataset", "partition"], sa.text("shadow IS NOT NULL")),
    ):
        op.create_index(name, "results", columns, sqlite_where=only, postgresql_where=only)
