"""From what an incident has exposed to the dbt commands that clean it."""
