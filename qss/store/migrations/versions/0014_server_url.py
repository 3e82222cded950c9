"""Where the server listens, for the links in alerts that other processes write."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("state", sa.Column("server_url", sa.Text))
