"""The Quality Scoring Service."""
