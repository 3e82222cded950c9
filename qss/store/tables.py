"""The schema. Facts are kept under the names that their sources used; see docs/development.md."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Float,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    false,
    text,
    true,
)


class UtcTime(TypeDecorator[datetime]):
    """A time column that stores UTC and returns aware times, because SQLite forgets zones."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


Serial = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers only an INTEGER key by itself

metadata = MetaData()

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

unread_messages = Table(
    "unread_messages",
    metadata,
    Column("place", Text, primary_key=True),
    Column("dataset", Text),
    Column("time", UtcTime, nullable=False),
    Column("problem", Text, nullable=False),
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
    Column("revision", BigInteger, nullable=False),
    Index("builds_by_revision", "revision"),
    Index("builds_by_kind", "kind", "dataset"),
    Index("builds_by_time", "dataset", "finished_at"),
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

_SHADOWED, _IN_A_RUN = text("shadow IS NOT NULL"), text("run IS NOT NULL")

results = Table(
    "results",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("id", Text, nullable=False),
    Column("dataset", Text, nullable=False),
    Column("suite", Text, nullable=False),
    Column("time", UtcTime, nullable=False),
    Column("received_at", UtcTime, nullable=False),
    Column("partition", Text),
    Column("partial", Boolean, nullable=False),
    Column("run", Text),
    Column("batch", Text),
    Column("empty_batch", Boolean, nullable=False),
    Column("stage", Text),
    Column("run_by", Text),
    Column("data_source", Text),
    Column("sampled", Boolean, nullable=False, server_default=false()),
    # False once it can never be evidence again. Only a shortcut: scores are the same with every row read.
    Column("needed", Boolean, nullable=False),
    # The `outcome_key` of a needed result, while a newer partition with the same key says all that it does.
    Column("shadow", Text),
    # True until Atlas is known to have it, or it has been put in the outbox.
    Column("for_atlas", Boolean, nullable=False, server_default=true()),
    # Another shortcut, which lets a scoring run leave the checks unread.
    Column("spotless", Boolean, nullable=False, server_default=false()),
    # A failure, until it is known that no dataset still holds what was built from it.
    Column("unsettled", Boolean, nullable=False, server_default=false()),
    Column("reconciles", Boolean, nullable=False, server_default=false()),
    Column("checks", JSON, nullable=False),
    Index("results_for_atlas", "for_atlas"),
    Index("results_by_id", "id", "dataset", unique=True),
    Index("results_needed", "dataset", "needed", "shadow", "time"),
    Index("results_shadowed", "dataset", "partition", sqlite_where=_SHADOWED, postgresql_where=_SHADOWED),
    Index("results_unsettled", "unsettled", "dataset"),
    Index("results_by_run", "dataset", "run", "needed", sqlite_where=_IN_A_RUN, postgresql_where=_IN_A_RUN),
)

# What is left of a thinned result, so that it does not count as new when it is sent or pulled again.
thinned_results = Table(
    "thinned_results",
    metadata,
    Column("id", Text, primary_key=True),
    Column("dataset", Text, primary_key=True),
    Column("received_at", UtcTime, nullable=False),
    sqlite_with_rowid=False,
)

result_names = Table(
    "result_names",
    metadata,
    Column("name", Text, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    # A `SentFor`, while only one domain's producers have used the name.
    Column("domain", Text),
    Column("dataset", Text),
    Index("result_names_by_revision", "revision"),
)

_UNUSUAL = text("outliers IS NOT NULL")

profiles = Table(
    "profiles",
    metadata,
    Column("dataset", Text, primary_key=True),
    Column("series", Text, primary_key=True),
    Column("time", UtcTime, primary_key=True),
    Column("received_at", UtcTime, nullable=False),
    Column("is_arrival", Boolean, nullable=False),
    Column("outliers", JSON(none_as_null=True)),
    Column("accepted", JSON(none_as_null=True)),
    Column("numbers", JSON, nullable=False),
    Index("profiles_with_outliers", "dataset", sqlite_where=_UNUSUAL, postgresql_where=_UNUSUAL),
)

# A row for each series of profiles. All of it can be worked out from those.
monitors = Table(
    "monitors",
    metadata,
    Column("dataset", Text, primary_key=True),
    Column("series", Text, primary_key=True),
    Column("time", UtcTime, nullable=False),
    Column("received_at", UtcTime, nullable=False),
    Column("is_arrival", Boolean, nullable=False),
    Column("learning", Boolean, nullable=False),
    Column("outliers", JSON(none_as_null=True)),
    Column("due", JSON(none_as_null=True)),
    Column("passed_at", UtcTime),
    Column("failed_at", UtcTime),
    Column("anomalous_from", Float),
    Column("revision", BigInteger, nullable=False),
    # Last, so that SQLite reads the other columns without them.
    Column("history", LargeBinary, nullable=False),
    Column("arrivals", LargeBinary, nullable=False),
    Index("monitors_by_revision", "revision"),
    Index("monitors_by_anomaly", "anomalous_from", "dataset"),
)

# Kept only under a policy that can make an anomaly gating, and only until it is settled as a failed result is.
ended_anomalies = Table(
    "ended_anomalies",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("dataset", Text, nullable=False),
    Column("series", Text, nullable=False),
    Column("time", UtcTime, nullable=False),
    Column("outlier", JSON, nullable=False),
    Column("passed_at", UtcTime, nullable=False),
    Column("failed_at", UtcTime, nullable=False),
    Column("last_at", UtcTime, nullable=False),
    Column("mended_at", UtcTime, nullable=False),
    Column("received_at", UtcTime, nullable=False),
    Index("ended_anomalies_by_dataset", "dataset"),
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

# When each of a dataset's checks first passed. It outlives the results, which are pruned.
first_passes = Table(
    "first_passes", metadata, Column("name", Text, primary_key=True), Column("checks", JSON, nullable=False)
)

retirements = Table(
    "retirements",
    metadata,
    Column("serial", Serial, primary_key=True),
    Column("dataset", Text, nullable=False),
    Column("time", UtcTime, nullable=False),
    Column("suite", Text),
    Column("partition", Text),
    Index("retirements_by_dataset", "dataset"),
)

policies = Table(
    "policies",
    metadata,
    Column("version", Integer, primary_key=True),
    Column("applied_at", UtcTime, nullable=False),
    Column("changes", JSON, nullable=False),
    Column("policy", JSON, nullable=False),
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

tokens = Table(
    "tokens",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("domains", JSON, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("revoked_at", UtcTime),
)

# Triggers refuse every update and delete.
audit = Table(
    "audit",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("time", UtcTime, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("reason", Text),
    Column("detail", Text, nullable=False),
)
