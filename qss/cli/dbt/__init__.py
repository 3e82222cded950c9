"""`qss dbt`, and what other commands need to know of a dbt project's folder."""
