"""The tables, their migrations, and the queries on them."""
