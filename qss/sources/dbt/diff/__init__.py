"""Compares two manifests of one dbt project. `comparison.compare` is the way in."""
