"""Profiles, and what the monitors have learned from them."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Float,
    Index,
    LargeBinary,
    Table,
    Text,
    text,
)

from qss.store.tables.base import Serial, UtcTime, metadata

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


def _ended_outliers(name: str, *indexes: Index) -> Table:
    return Table(
        name,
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
        *indexes,
    )


# Kept only under a policy that can make an anomaly gating, and only until it is settled as a failed result is.
ended_anomalies = _ended_outliers("ended_anomalies", Index("ended_anomalies_by_dataset", "dataset"))

# Kept under any policy, until the next scoring run.
untraced_anomalies = _ended_outliers("untraced_anomalies")
