"""The page. It is rendered here, from the same operations as the API; a script only draws the lineage."""
