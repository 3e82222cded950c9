"""The two plain formats, for lineage and results from any tool."""
