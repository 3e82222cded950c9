"""Storing each kind of record that `producers.ingest` has read."""
