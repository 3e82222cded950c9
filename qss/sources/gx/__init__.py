"""Great Expectations' results."""
