"""The results of checks."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Index,
    Table,
    Text,
    false,
    text,
    true,
)

from qss.store.tables.base import Serial, UtcTime, metadata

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
