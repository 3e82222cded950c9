"""What a steward does: incidents, decisions, retiring and the policy."""
