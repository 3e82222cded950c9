"""dbt's manifests, run results and source freshness."""
