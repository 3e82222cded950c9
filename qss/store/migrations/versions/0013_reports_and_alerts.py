"""What reports need, what alerts say and whom they have reached, and the folders of dbt's tables."""

import sqlalchemy as sa
from alembic import op

from qss.store.migrations.columns import Serial, Time, key, required

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.create_table(
        "coverage_history",
        key("kind", sa.Text),
        key("day", sa.Text),
        required("as_of", Time),
        required("shares", sa.JSON),
    )
    op.create_table(
        "weekly_reports",
        key("id", Serial),
        required("domain", sa.Text),
        required("day", sa.Text),
        required("due_at", Time),
        sa.Column("covered_until", Time),
        sa.Column("claimed_until", Time),
    )
    op.add_column("scoring", sa.Column("pruned_before", Time))
    op.add_column("scoring", sa.Column("thinned_before", Time))
    op.create_table(
        "former_echoes",
        sa.Column("incident", sa.BigInteger, primary_key=True, autoincrement=False),
        required("root", sa.BigInteger),
    )
    op.add_column("builds", sa.Column("detail", sa.JSON))
    op.add_column("incidents", sa.Column("mailed", sa.JSON))
    op.add_column("datasets", sa.Column("folder", sa.Text))
