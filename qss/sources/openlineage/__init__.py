"""OpenLineage's events."""
