"""Which of a query's columns an edit can affect, and which of them are copied unchanged from its inputs."""

from qss.sources.sql.outlines.reading import outline_sql

__all__ = ["outline_sql"]
