"""The columns that a query reads, and what each one feeds. A query with anything unproven in it has no answer."""

from qss.sources.sql.queries import Schema
from qss.sources.sql.reading import Reading, read_sql

__all__ = ["Reading", "Schema", "read_sql"]
