"""The trust formula, and what failures reach: one at a time, and across the whole mesh."""
