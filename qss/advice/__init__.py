"""Which checks to add: where they are missing, and what they should say."""
