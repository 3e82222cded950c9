"""When the SQL or the schema of a dataset changed, and which columns that can affect."""
