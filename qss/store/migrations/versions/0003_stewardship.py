"""Incidents, decisions, tokens and the audit log."""

import sqlalchemy as sa
from alembic import op

from qss.store.migrations.columns import Serial, Time, key, required

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("holds", sa.Column("datasets", sa.JSON, nullable=False, server_default="[]"))
    op.create_table(
        "incidents",
        key("id", Serial),
        *(required(name, sa.Text) for name in ("dataset", "domain")),
        *(required(name, Time) for name in ("opened_at", "failed_at", "moved_at")),
        *(sa.Column(name, Time) for name in ("clearing_since", "cleared_at", "paged_at")),
        *(required(name, sa.JSON) for name in ("checks", "told")),
        required("worst_score", sa.Float),
        required("pages", sa.Boolean),
        sa.Column("echo_of", sa.BigInteger),
        sa.Column("acknowledged_by", sa.Text),
        sa.Index("incidents_open", "cleared_at"),
        sa.Index("incidents_by_root", "echo_of"),
    )
    op.create_table(
        "incident_events",
        key("serial", Serial),
        required("incident", sa.BigInteger),
        required("time", Time),
        *(required(name, sa.Text) for name in ("kind", "detail")),
        sa.Column("actor", sa.Text),
        sa.Index("incident_events_by_incident", "incident"),
    )
    op.create_table(
        "decisions",
        key("id", Serial),
        *(required(name, sa.Text) for name in ("kind", "actor", "reason", "domain", "dataset")),
        required("time", Time),
        required("covers", sa.JSON),
        sa.Column("incident", sa.BigInteger),
        *(sa.Column(name, Time) for name in ("expires_at", "revoked_at")),
        sa.Index("decisions_by_kind", "kind", "expires_at"),
    )
    op.create_table(
        "tokens",
        key("hash", sa.Text),
        *(required(name, sa.Text) for name in ("name", "role")),
        required("domains", sa.JSON),
        required("created_at", Time),
        sa.Column("revoked_at", Time),
    )
    op.create_table(
        "audit",
        key("id", Serial),
        required("time", Time),
        *(required(name, sa.Text) for name in ("actor", "action", "subject", "detail")),
        sa.Column("reason", sa.Text),
    )
    if op.get_bind().dialect.name == "sqlite":
        for change in ("UPDATE", "DELETE"):
            refuse = "SELECT RAISE(ABORT, 'the audit log is append-only')"
            op.execute(f"CREATE TRIGGER audit_no_{change.lower()} BEFORE {change} ON audit BEGIN {refuse}; END")
