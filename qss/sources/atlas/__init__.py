"""Apache Atlas's entities, from a server or a file."""
