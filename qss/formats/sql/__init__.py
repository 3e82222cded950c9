"""The columns that a query reads, and what each one feeds. A query with anything unproven in it has no answer."""

from qss.formats.sql.queries import Schema
from qss.formats.sql.reading import Reading, read_sql

__all__ = ["Reading", "Schema", "read_sql"]
