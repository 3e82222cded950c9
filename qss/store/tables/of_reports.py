"""What is kept for the report on a period."""

from sqlalchemy import JSON, BigInteger, Column, Table, Text

from qss.store.tables.base import Serial, UtcTime, metadata

coverage_history = Table(
    "coverage_history",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("day", Text, primary_key=True),
    Column("as_of", UtcTime, nullable=False),
    Column("shares", JSON, nullable=False),
)

former_echoes = Table(
    "former_echoes",
    metadata,
    Column("incident", BigInteger, primary_key=True, autoincrement=False),
    Column("root", BigInteger, nullable=False),
)

# A row for each section of the policy that has `report`.
weekly_reports = Table(
    "weekly_reports",
    metadata,
    Column("id", Serial, primary_key=True),  # PostgreSQL cannot index the longest names
    Column("domain", Text, nullable=False),
    Column("day", Text, nullable=False),
    Column("due_at", UtcTime, nullable=False),
    Column("covered_until", UtcTime),
    Column("claimed_until", UtcTime),
)
