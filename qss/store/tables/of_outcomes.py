"""What scoring runs leave: scores, holds, incidents and outgoing messages."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
    Index,
    Integer,
    Table,
    Text,
    false,
)

from qss.store.tables.base import Serial, UtcTime, metadata

# One row: the lease on scoring, and what the last run left.
scoring = Table(
    "scoring",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("holder", Text),
    Column("leased_until", UtcTime),
    Column("finished_at", UtcTime),
    Column("seconds", Float),
    Column("statuses", JSON(none_as_null=True)),
    Column("writes_seen", BigInteger),
    Column("quiet_until", UtcTime),
    Column("pruned_at", UtcTime),
    Column("thinned_at", UtcTime),
    # History from before these times may be incomplete.
    Column("pruned_before", UtcTime),
    Column("thinned_before", UtcTime),
    # Counts the runs that removed a score, since the scores' history shows only the other changes.
    Column("removals", BigInteger, nullable=False, server_default="0"),
)

scoring_jobs = Table(
    "scoring_jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("pull", Boolean, nullable=False),
    Column("requested_at", UtcTime, nullable=False),
    Column("finished_at", UtcTime),
    Column("report", JSON(none_as_null=True)),
    Index("scoring_jobs_open", "finished_at"),
)

validations = Table(
    "validations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("dataset", Text, nullable=False),
    Column("requested_by", Text, nullable=False),
    Column("requested_at", UtcTime, nullable=False),
    Column("deadline", UtcTime),
    Column("outcome", JSON(none_as_null=True)),
    Index("validations_waiting", "deadline"),
)


def _score_columns() -> list[Column[Any]]:
    return [
        Column("domain", Text, nullable=False),
        Column("cqs", Float),
        Column("upstream_score", Float),
        Column("trust_score", Float),
        Column("status", Text, nullable=False),
        Column("stale", Boolean, nullable=False),
        Column("changed_at", UtcTime, nullable=False),
    ]


scores = Table("scores", metadata, Column("dataset", Text, primary_key=True), *_score_columns())

score_history = Table(
    "score_history",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("dataset", Text, nullable=False),
    *_score_columns(),
    Index("score_history_by_dataset", "dataset", "changed_at"),
)

holds = Table(
    "holds",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("key", Text, nullable=False),
    Column("consumer", Text),
    Column("datasets", JSON, nullable=False, server_default="[]"),
    Column("question", JSON, nullable=False),
    Column("reasons", JSON, nullable=False),
    Column("enforced", Boolean, nullable=False),
    Column("placed_at", UtcTime, nullable=False),
    Column("released_at", UtcTime),
    # `state.writes` when it last changed. Other processes' runs check it, since their meshes may have differed.
    Column("last_write", BigInteger),
    Index("holds_by_write", "last_write"),
    Index("holds_by_key", "key", "released_at"),
    Index("holds_by_release", "released_at"),
)

# A row is removed once it is delivered, and counted in its destination's.
outbox = Table(
    "outbox",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("destination", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("payload", JSON, nullable=False),
    Column("version", Integer, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("written_at", UtcTime, nullable=False),
    Column("due_at", UtcTime, nullable=False),
    Column("dead", Boolean, nullable=False),
    Column("error", Text),
    Index("outbox_by_key", "destination", "key", "id"),
    Index("outbox_in_order", "destination", "dead", "id"),
    sqlite_autoincrement=True,  # an id must never come back: a late sender would mark another message
)

destinations = Table(
    "destinations",
    metadata,
    Column("name", Text, primary_key=True),
    Column("written", BigInteger, nullable=False),
    Column("delivered", BigInteger, nullable=False),
    Column("failures", Integer, nullable=False),
    Column("paused_until", UtcTime),
    Column("error", Text),
    Column("holder", Text),
    Column("leased_until", UtcTime),
)

incidents = Table(
    "incidents",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("dataset", Text, nullable=False),
    Column("domain", Text, nullable=False),
    Column("opened_at", UtcTime, nullable=False),
    Column("failed_at", UtcTime, nullable=False),
    Column("moved_at", UtcTime, nullable=False),
    Column("worst_score", Float, nullable=False),
    Column("checks", JSON, nullable=False),
    Column("pages", Boolean, nullable=False),
    Column("echo_of", BigInteger),
    Column("clearing_since", UtcTime),
    Column("cleared_at", UtcTime),
    Column("acknowledged_by", Text),
    Column("paged_at", UtcTime),
    Column("told", JSON, nullable=False),
    Column("recovering", Boolean, nullable=False, server_default=false()),
    Column("likely_causes", JSON(none_as_null=True)),
    Column("asked", JSON(none_as_null=True)),
    Column("mailed", JSON(none_as_null=True)),
    Index("incidents_open", "cleared_at", "dataset"),
    Index("incidents_by_root", "echo_of"),
)

incident_events = Table(
    "incident_events",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("incident", BigInteger, nullable=False),
    Column("time", UtcTime, nullable=False),
    Column("kind", Text, nullable=False),
    Column("actor", Text),
    Column("detail", Text, nullable=False),
    Index("incident_events_by_incident", "incident"),
)

# The datasets that incidents have made suspect.
suspicions = Table(
    "suspicions",
    metadata,
    Column("dataset", Text, primary_key=True),
    Column("reasons", JSON(none_as_null=True)),
    Column("revision", BigInteger, nullable=False),
    Index("suspicions_by_revision", "revision"),
)

# One row.
column_coverage = Table(
    "column_coverage",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("shares", JSON),
    Column("as_of", UtcTime),
    Column("claimed_until", UtcTime),
)
