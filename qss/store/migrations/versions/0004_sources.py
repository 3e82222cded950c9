"""OpenLineage runs, dbt projects and data contracts."""

import sqlalchemy as sa
from alembic import op

from qss.store.migrations.columns import Time, key, required

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for name, kind in (("written_at", Time), ("renamed_to", sa.Text), ("local_names", sa.JSON)):
        op.add_column("datasets", sa.Column(name, kind))
    op.add_column("datasets", sa.Column("revision", sa.BigInteger, nullable=False, server_default="0"))
    op.create_index("datasets_by_revision", "datasets", ["revision"])
    op.create_index("datasets_by_drop", "datasets", ["dropped_at"])
    op.create_index("datasets_by_replacement", "datasets", ["replaced_at"])
    op.create_table(
        "runs",
        key("job", sa.Text),
        key("id", sa.Text),
        required("time", Time),
        sa.Column("replaces_at", Time),
        sa.Column("flows", sa.Text),
        required("run", sa.JSON),
        sa.Index("runs_by_time", "job", "time"),
        sa.Index("runs_by_replacement", "job", "replaces_at"),
    )
    op.create_table("sightings", key("name", sa.Text), required("facts", sa.JSON))
    op.create_table("dbt_projects", key("source", sa.Text), required("project", sa.Text))
    op.create_table("contracts", key("id", sa.Text), required("contract", sa.Text), required("revision", sa.BigInteger))
