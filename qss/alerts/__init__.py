"""Writes the text of alerts, routes them and sends them."""
