"""Has a renamed dbt model's history follow it.

dbt builds a new table and leaves the old one where it is, so the two stay separate datasets. The new one gets the
model's history. The old one keeps its last verdict, for whoever still reads it.
"""
