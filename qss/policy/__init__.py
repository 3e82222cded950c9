"""The policy: thresholds, weights and rules, by domain."""
