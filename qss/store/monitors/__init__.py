"""Profiles, and what monitors have learned and found."""
