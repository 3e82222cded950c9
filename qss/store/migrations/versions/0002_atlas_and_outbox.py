"""The working copy of Atlas, and the outbox."""

import sqlalchemy as sa
from alembic import op

from qss.store.migrations.columns import Serial, Time, key, required

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("results", sa.Column("for_atlas", sa.Boolean, nullable=False, server_default=sa.true()))
    op.create_index("results_for_atlas", "results", ["for_atlas"])
    op.create_table(
        "atlas_entities",
        key("guid", sa.Text),
        *(required(name, sa.Text) for name in ("kind", "type", "name")),
        *(required(name, sa.Boolean) for name in ("deleted", "pulled")),
        *(required(name, sa.BigInteger) for name in ("created_at", "updated_at")),
        sa.Column("owner", sa.Text),
        *(sa.Column(name, sa.JSON) for name in ("tags", "links", "former_names", "scores")),
        sa.Index("atlas_entities_by_name", "name"),
    )
    op.create_table(
        "atlas_unreadable",
        key("guid", sa.Text),
        *(required(name, sa.Text) for name in ("name", "problem")),
        sa.Column("dataset", sa.Text),
        required("time", Time),
    )
    state = op.create_table(
        "atlas_state",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        *(sa.Column(name, Time) for name in ("pulled_at", "full_pull_at", "watermark", "publishing_since")),
        sa.Column("selection", sa.Text),
        required("hidden", sa.Integer),
        required("set_up", sa.Boolean),
    )
    op.bulk_insert(state, [{"id": 1, "hidden": 0, "set_up": False}])
    op.create_table(
        "outbox",
        key("id", Serial),
        *(required(name, sa.Text) for name in ("destination", "kind", "key")),
        required("payload", sa.JSON),
        *(required(name, sa.Integer) for name in ("version", "attempts")),
        *(required(name, Time) for name in ("written_at", "due_at")),
        required("dead", sa.Boolean),
        sa.Column("error", sa.Text),
        sa.Index("outbox_by_key", "destination", "key", "id"),
        sa.Index("outbox_in_order", "destination", "dead", "id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "destinations",
        key("name", sa.Text),
        *(required(name, sa.BigInteger) for name in ("written", "delivered")),
        required("failures", sa.Integer),
        *(sa.Column(name, Time) for name in ("paused_until", "leased_until")),
        *(sa.Column(name, sa.Text) for name in ("error", "holder")),
    )
