"""The figures of the report on a period, and its Markdown."""
