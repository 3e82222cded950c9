"""Monitors learn what is usual for a series of profiles, and find the values that are not."""
