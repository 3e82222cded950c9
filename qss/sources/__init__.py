"""A reader for each kind of input: a document goes in, and records come out."""
