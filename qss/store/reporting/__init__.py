"""What the report on a period reads, and what is kept for it."""
