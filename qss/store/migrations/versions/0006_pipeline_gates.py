"""Validations on demand, and finding the results of reconciliations."""

import sqlalchemy as sa
from alembic import op

from qss.store.migrations.columns import Time, key, required

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("results", sa.Column("reconciles", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "validations",
        key("id", sa.Text),
        required("dataset", sa.Text),
        required("requested_by", sa.Text),
        required("requested_at", Time),
        sa.Column("deadline", Time),
        sa.Column("outcome", sa.JSON),
        sa.Index("validations_waiting", "deadline"),
    )
