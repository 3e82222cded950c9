"""The records, the policy and the documents: plain typed data."""
