"""The history of each dataset's SQL and schema, and each incident's likely cause and suspects."""

import sqlalchemy as sa
from alembic import op

from qss.store.migrations.columns import Time, key, required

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
    )
    op.add_column("incidents", sa.Column("cause", sa.Text))
    op.create_table(
        "suspicions",
        key("incident", sa.BigInteger),
        key("dataset", sa.Text),
        required("columns", sa.JSON),
        required("since", Time),
    )
