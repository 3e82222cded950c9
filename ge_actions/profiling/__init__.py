"""Measures a table where it lies. DuckDB and SQLAlchemy are imported only by the modules that open a source."""
