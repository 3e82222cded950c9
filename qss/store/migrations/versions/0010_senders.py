"""Who has sent each name. What is stored already keeps counting as it did, as if an admin had sent it."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("sender", sa.Text))
    op.add_column("result_names", sa.Column("domain", sa.Text))
    op.add_column("result_names", sa.Column("dataset", sa.Text))
