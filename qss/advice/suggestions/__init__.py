"""The checks that a dataset should have, and their spelling for GX and dbt. Start with `choosing.py`."""
