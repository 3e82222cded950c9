"""The history of each dataset's SQL and schema, the domains' column coverage, and incidents' causes and suspects."""

import sqlalchemy as sa
from alembic import op

from qss.store.migrations.columns import Serial, Time, key, required

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "definitions",
        *(key(name, sa.Text) for name in ("dataset", "kind", "writer")),
        key("first_at", Time),
        required("last_at", Time),
        sa.Column("digest", sa.Text),
        required("definition", sa.JSON),
    )
    op.create_table(
        "outlines",
        key("dataset", sa.Text),
        key("digest", sa.Text),
        required("stored_at", Time),
        required("outline", sa.Text),
        sa.Column("aliases", sa.Text),
    )
    column_coverage = op.create_table(
        "column_coverage",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("shares", sa.JSON),
        sa.Column("as_of", Time),
        sa.Column("claimed_until", Time),
    )
    op.bulk_insert(column_coverage, [{"id": 1}])
    op.add_column("incidents", sa.Column("likely_causes", sa.JSON))
    op.add_column("incidents", sa.Column("asked", sa.JSON))
    op.create_table(
        "suspicions", key("dataset", sa.Text), sa.Column("reasons", sa.JSON), required("revision", sa.BigInteger)
    )
    op.create_index("suspicions_by_revision", "suspicions", ["revision"])
    op.create_table(
        "untraced_anomalies",
        key("serial", Serial),
        required("dataset", sa.Text),
        required("series", sa.Text),
        required("time", Time),
        required("outlier", sa.JSON),
        *(required(name, Time) for name in ("passed_at", "failed_at", "last_at", "mended_at", "received_at")),
    )
