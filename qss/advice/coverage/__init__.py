"""Which columns are checked, which checks to add next, and how much of what matters each domain checks."""
