"""The gate, compared with what real dbt and real Spark leave in the tables. docs/evaluation.md has the method."""
