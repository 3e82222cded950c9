"""What a producer's pipeline calls: sending results, events and files."""
