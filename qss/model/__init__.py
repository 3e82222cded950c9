"""The records that every layer shares: plain typed data."""
