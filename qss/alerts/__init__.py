"""Alerts: their words, their routes and the channels that carry them."""
