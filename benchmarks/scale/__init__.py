"""The speed targets, each measured beside its baseline on the benchmark mesh."""
