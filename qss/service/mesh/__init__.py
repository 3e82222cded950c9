"""Loading the mesh from the store, and keeping it up to date."""
