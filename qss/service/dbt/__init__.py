"""What a dbt team asks: what to skip, what to rebuild, and what a change touches."""
