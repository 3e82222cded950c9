"""Turns a scoring run's news into alerts, for domains and for owners."""
