"""Lineage, builds, definitions and policies, and the log by which a mesh follows them."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    false,
)

from qss.store.tables.base import Serial, UtcTime, metadata

# One row. Writers lock it, so revisions commit in order and a reader can ask for what is new since one.
state = Table(
    "state",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False),
    Column("structure_revision", BigInteger, nullable=False),
    Column("structure_key", Text, nullable=False, server_default=""),
    Column("writes", BigInteger, nullable=False, server_default="0"),
    Column("auto_block", Boolean, nullable=False, server_default=false()),
    Column("thins", Boolean, nullable=False, server_default=false()),
    Column("server_url", Text),
)

# A row for each revision, by which a mesh follows the store.
changes = Table(
    "changes",
    metadata,
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
    # Random, since a revision's number can recur after a restore.
    Column("key", BigInteger, nullable=False),
    # Those whose records or jobs it changed. Null if that is not known.
    Column("names", JSON(none_as_null=True)),
)

# A cache. It is in the store so that a backup and a restore keep it in step with the rows.
saved_mesh = Table(
    "saved_mesh",
    metadata,
    Column("revision", BigInteger, primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("format", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

datasets = Table(
    "datasets",
    metadata,
    Column("name", Text, primary_key=True),
    Column("source", Text, primary_key=True),
    Column("domain", Text),
    Column("owners", JSON(none_as_null=True)),
    Column("aliases", JSON(none_as_null=True)),
    Column("tags", JSON(none_as_null=True)),
    Column("dropped_at", UtcTime),
    Column("replaced_at", UtcTime),
    Column("written_at", UtcTime),
    Column("renamed_to", Text),
    Column("local_names", JSON(none_as_null=True)),
    Column("columns", Text),
    Column("folder", Text),
    Column("sender", Text),
    Column("revision", BigInteger, nullable=False, server_default="0"),
    Index("datasets_by_revision", "revision"),
    Index("datasets_by_drop", "dropped_at"),
    Index("datasets_by_replacement", "replaced_at"),
)

jobs = Table(
    "jobs",
    metadata,
    Column("source", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("inputs", JSON, nullable=False),
    Column("outputs", JSON, nullable=False),
    Column("changed_at", UtcTime),
    Column("columns", Text),
)

jobs_by_output = Table(
    "jobs_by_output",
    metadata,
    Column("output", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("key", Text, nullable=False),
    Index("jobs_by_output_name", "output"),
)

builds = Table(
    "builds",
    metadata,
    Column("dataset", Text, primary_key=True),
    Column("run", Text, primary_key=True),
    Column("started_at", UtcTime, nullable=False),
    Column("finished_at", UtcTime, nullable=False),
    Column("kind", Text, nullable=False),
    Column("renamed_from", Text),
    Column("partitions", JSON(none_as_null=True)),
    Column("data_source", Text),
    Column("detail", JSON(none_as_null=True)),
    Column("revision", BigInteger, nullable=False),
    Index("builds_by_revision", "revision"),
    Index("builds_by_kind", "kind", "dataset"),
    Index("builds_by_time", "dataset", "finished_at"),
)

# A row for each stretch of builds in which one job gave a dataset the same SQL, or the same schema.
definitions = Table(
    "definitions",
    metadata,
    Column("dataset", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("writer", Text, primary_key=True),
    Column("first_at", UtcTime, primary_key=True),
    Column("last_at", UtcTime, nullable=False),
    Column("digest", Text),
    Column("definition", JSON, nullable=False),
)

# Apart from the definitions, because a query may be parsed before its first build or long after it.
outlines = Table(
    "outlines",
    metadata,
    Column("dataset", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("stored_at", UtcTime, nullable=False),
    Column("outline", Text, nullable=False),
    Column("aliases", Text),
)

former_feeds = Table(
    "former_feeds",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("upstream", Text, nullable=False),
    Column("downstream", Text, nullable=False),
    Column("columns", Text),
    Column("until", UtcTime, nullable=False),
    Column("was_all", Boolean, nullable=False, server_default=false()),
    Column("last_run_at", UtcTime),
    Index("former_feeds_by_time", "until"),
    Index("former_feeds_by_output", "downstream", postgresql_using="hash"),
)

renames = Table(
    "renames",
    metadata,
    Column("old", Text, primary_key=True),
    Column("new", Text, primary_key=True),
    Column("time", UtcTime, nullable=False),
    Column("stem", Text, nullable=False),  # what every spelling of the old name ends in
    Index("renames_by_stem", "stem"),
)

policies = Table(
    "policies",
    metadata,
    Column("version", Integer, primary_key=True),
    Column("applied_at", UtcTime, nullable=False),
    Column("changes", JSON, nullable=False),
    Column("policy", JSON, nullable=False),
)

decisions = Table(
    "decisions",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("time", UtcTime, nullable=False),
    Column("domain", Text, nullable=False),
    Column("dataset", Text, nullable=False),
    Column("covers", JSON, nullable=False),
    Column("incident", BigInteger),
    Column("expires_at", UtcTime),
    Column("revoked_at", UtcTime),
    Index("decisions_by_kind", "kind", "expires_at"),
)
