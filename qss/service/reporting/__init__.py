"""The report on a period: asked for, or sent weekly."""
