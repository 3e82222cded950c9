"""The rules: pure functions of the records, the policy and the time. The formula is in trust.py."""
