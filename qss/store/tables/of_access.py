"""Tokens, and the audit log."""

from sqlalchemy import (
    JSON,
    Column,
    Table,
    Text,
)

from qss.store.tables.base import Serial, UtcTime, metadata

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
