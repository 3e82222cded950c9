"""Reading from Apache Atlas, and writing to it."""
