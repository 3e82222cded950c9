"""A random company in DuckDB: its tables, its nights and its faults. Nothing here asks QSS anything."""
