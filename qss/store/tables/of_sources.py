"""Each source's own records, with which its later documents are merged."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    Table,
    Text,
)

from qss.store.tables.base import UtcTime, metadata

unread_messages = Table(
    "unread_messages",
    metadata,
    Column("place", Text, primary_key=True),
    Column("dataset", Text),
    Column("time", UtcTime, nullable=False),
    Column("problem", Text, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("job", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("time", UtcTime, nullable=False),
    Column("run", JSON, nullable=False),
    Index("runs_by_time", "job", "time"),
)

# The few runs whose word on the output's lineage may still count.
job_outputs = Table(
    "job_outputs",
    metadata,
    Column("job", Text, primary_key=True),
    Column("output", Text, primary_key=True),
    Column("writes", JSON, nullable=False),
)

facets = Table("sightings", metadata, Column("name", Text, primary_key=True), Column("facts", JSON, nullable=False))

dbt_projects = Table(
    "dbt_projects",
    metadata,
    Column("source", Text, primary_key=True),
    Column("project", Text, nullable=False),
    Column("unparsed", Text),
)

contracts = Table(
    "contracts",
    metadata,
    Column("id", Text, primary_key=True),
    Column("contract", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
)

atlas_entities = Table(
    "atlas_entities",
    metadata,
    Column("guid", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("deleted", Boolean, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
    Column("owner", Text),
    Column("tags", JSON(none_as_null=True)),
    Column("links", JSON(none_as_null=True)),
    Column("former_names", JSON(none_as_null=True)),
    Column("pulled", Boolean, nullable=False),
    Column("scores", JSON(none_as_null=True)),
    Column("workings", JSON(none_as_null=True)),
    Index("atlas_entities_by_name", "name"),
)

atlas_unreadable = Table(
    "atlas_unreadable",
    metadata,
    Column("guid", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("dataset", Text),
    Column("time", UtcTime, nullable=False),
    Column("problem", Text, nullable=False),
)

atlas_state = Table(
    "atlas_state",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("pulled_at", UtcTime),
    Column("full_pull_at", UtcTime),
    Column("watermark", UtcTime),
    Column("selection", Text),
    Column("hidden", Integer, nullable=False),
    Column("set_up", Boolean, nullable=False),
    Column("publishing_since", UtcTime),
)
