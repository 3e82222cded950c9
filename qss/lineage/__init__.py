"""Edges through time, column maps, builds, and the graph that they make."""
