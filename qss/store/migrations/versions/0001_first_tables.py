"""Lineage, results, policy, scores and holds."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from qss.store.migrations.columns import Serial, Time, key, required

revision = "0001"
down_revision = None


def score_columns() -> list[sa.Column[Any]]:
    return [
        required("domain", sa.Text),
        *(sa.Column(name, sa.Float) for name in ("cqs", "upstream_score", "trust_score")),
        required("status", sa.Text),
        required("stale", sa.Boolean),
        required("changed_at", Time),
    ]


def upgrade() -> None:
    counters = ("revision", "structure_revision")
    state = op.create_table(
        "state",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        *(required(name, sa.BigInteger) for name in counters),
    )
    op.bulk_insert(state, [{"id": 1, **dict.fromkeys(counters, 0)}])
    op.create_table(
        "datasets",
        key("name", sa.Text),
        key("source", sa.Text),
        sa.Column("domain", sa.Text),
        *(sa.Column(name, sa.JSON) for name in ("owners", "aliases", "tags")),
        *(sa.Column(name, Time) for name in ("dropped_at", "replaced_at")),
    )
    op.create_table(
        "jobs",
        key("source", sa.Text),
        key("key", sa.Text),
        required("inputs", sa.JSON),
        required("outputs", sa.JSON),
        sa.Column("changed_at", Time),
    )
    op.create_table(
        "results",
        key("serial", Serial),
        *(required(name, sa.Text) for name in ("id", "dataset", "suite")),
        *(required(name, Time) for name in ("time", "received_at")),
        *(sa.Column(name, sa.Text) for name in ("partition", "run", "batch", "stage", "run_by")),
        *(required(name, sa.Boolean) for name in ("partial", "empty_batch", "needed")),
        required("checks", sa.JSON),
        sa.Index("results_by_id", "id", "dataset", unique=True),
        sa.Index("results_needed", "dataset", "needed"),
        sa.Index("results_by_run", "dataset", "run"),
    )
    op.create_table(
        "result_names",
        key("name", sa.Text),
        required("revision", sa.BigInteger),
        sa.Index("result_names_by_revision", "revision"),
    )
    op.create_table(
        "retirements",
        key("serial", Serial),
        required("dataset", sa.Text),
        required("time", Time),
        *(sa.Column(name, sa.Text) for name in ("suite", "partition")),
        sa.Index("retirements_by_dataset", "dataset"),
    )
    op.create_table(
        "policies",
        key("version", sa.Integer),
        required("applied_at", Time),
        *(required(name, sa.JSON) for name in ("changes", "policy")),
    )
    op.create_table("scores", key("dataset", sa.Text), *score_columns())
    op.create_table(
        "score_history",
        key("serial", Serial),
        required("dataset", sa.Text),
        *score_columns(),
        sa.Index("score_history_by_dataset", "dataset", "changed_at"),
    )
    op.create_table(
        "holds",
        key("id", Serial),
        required("key", sa.Text),
        sa.Column("consumer", sa.Text),
        *(required(name, sa.JSON) for name in ("question", "reasons")),
        required("enforced", sa.Boolean),
        required("placed_at", Time),
        sa.Column("released_at", Time),
        sa.Index("holds_by_key", "key", "released_at"),
    )
