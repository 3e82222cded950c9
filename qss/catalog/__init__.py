"""Which names are one dataset, its domain, and the number that every rule knows it by."""
