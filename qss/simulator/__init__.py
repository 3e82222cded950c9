"""Synthetic meshes, for the demo and the benchmarks."""
