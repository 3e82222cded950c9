"""One module per input format: a parsed document in, records out."""
