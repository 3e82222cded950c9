"""Column maps, build times, and incidents that are recovering."""

import sqlalchemy as sa
from alembic import op

from qss.store.migrations.columns import Serial, Time, key, required

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("columns", sa.Text))
    op.add_column("runs", sa.Column("columns", sa.Text))
    op.add_column("atlas_entities", sa.Column("workings", sa.JSON))
    op.add_column("incidents", sa.Column("recovering", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("results", sa.Column("unsettled", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_index("results_unsettled", "results", ["unsettled", "dataset"])
    op.create_table(
        "builds",
        key("dataset", sa.Text),
        key("run", sa.Text),
        required("started_at", Time),
        required("finished_at", Time),
        required("kind", sa.Text),
        sa.Column("renamed_from", sa.Text),
        required("revision", sa.BigInteger),
        sa.Index("builds_by_revision", "revision"),
    )
    op.create_table(
        "former_feeds",
        key("serial", Serial),
        required("upstream", sa.Text),
        required("downstream", sa.Text),
        sa.Column("columns", sa.Text),
        required("until", Time),
        sa.Index("former_feeds_by_time", "until"),
    )
