"""Profiles, and what the monitors have learned from them."""

import sqlalchemy as sa
from alembic import op

from qss.store.migrations.columns import Serial, Time, key, required

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "profiles",
        key("dataset", sa.Text),
        key("series", sa.Text),
        key("time", Time),
        required("received_at", Time),
        required("is_arrival", sa.Boolean),
        sa.Column("outliers", sa.JSON),
        sa.Column("accepted", sa.JSON),
        required("numbers", sa.JSON),
    )
    unusual = sa.text("outliers IS NOT NULL")
    op.create_index("profiles_with_outliers", "profiles", ["dataset"], sqlite_where=unusual, postgresql_where=unusual)
    op.create_table(
        "monitors",
        key("dataset", sa.Text),
        key("series", sa.Text),
        required("time", Time),
        required("received_at", Time),
        required("is_arrival", sa.Boolean),
        required("learning", sa.Boolean),
        sa.Column("outliers", sa.JSON),
        sa.Column("due", sa.JSON),
        sa.Column("passed_at", Time),
        sa.Column("failed_at", Time),
        sa.Column("anomalous_from", sa.Float),
        required("revision", sa.BigInteger),
        required("history", sa.LargeBinary),
        required("arrivals", sa.LargeBinary),
    )
    op.create_index("monitors_by_revision", "monitors", ["revision"])
    op.create_index("monitors_by_anomaly", "monitors", ["anomalous_from", "dataset"])
    op.create_table(
        "ended_anomalies",
        key("serial", Serial),
        required("dataset", sa.Text),
        required("series", sa.Text),
        required("time", Time),
        required("outlier", sa.JSON),
        *(required(name, Time) for name in ("passed_at", "failed_at", "last_at", "mended_at", "received_at")),
    )
    op.create_index("ended_anomalies_by_dataset", "ended_anomalies", ["dataset"])
