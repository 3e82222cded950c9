"""A coverage-guided fuzzer for QSS's own readers. `make fuzz` runs it; pytest and CI do not."""
