"""The scoring lease and jobs, unread Kafka messages, and the view for dashboards."""

import uuid

import sqlalchemy as sa
from alembic import op

from qss.store.migrations.columns import Time, key, required

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("state", sa.Column("structure_key", sa.Text, nullable=False, server_default=""))
    op.add_column("state", sa.Column("writes", sa.BigInteger, nullable=False, server_default="0"))
    op.execute(f"UPDATE state SET structure_key = '{uuid.uuid4().hex}'")
    op.add_column("results", sa.Column("spotless", sa.Boolean, nullable=False, server_default=sa.false()))
    op.drop_index("incidents_open", "incidents")
    op.create_index("incidents_open", "incidents", ["cleared_at", "dataset"])
    scoring = op.create_table(
        "scoring",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("holder", sa.Text),
        *(sa.Column(name, Time) for name in ("leased_until", "finished_at", "quiet_until", "pruned_at")),
        sa.Column("seconds", sa.Float),
        sa.Column("statuses", sa.JSON),
        sa.Column("writes_seen", sa.BigInteger),
    )
    op.bulk_insert(scoring, [{"id": 1}])
    op.create_table(
        "scoring_jobs",
        key("id", sa.Text),
        required("pull", sa.Boolean),
        required("requested_at", Time),
        sa.Column("finished_at", Time),
        sa.Column("report", sa.JSON),
        sa.Index("scoring_jobs_open", "finished_at"),
    )
    op.create_table(
        "unread_messages",
        key("place", sa.Text),
        sa.Column("dataset", sa.Text),
        required("time", Time),
        required("problem", sa.Text),
    )
    op.execute("""
        CREATE VIEW atlas_quality AS
        SELECT dataset, domain, cqs, trust_score, status, changed_at AS time FROM score_history
        WHERE dataset IN (SELECT dataset FROM scores)
    """)
    if op.get_bind().dialect.name == "postgresql":
        op.execute("""
            CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'the audit log is append-only'; END $$
        """)
        op.execute("""
            CREATE TRIGGER audit_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit
            EXECUTE FUNCTION refuse_audit_change()
        """)
