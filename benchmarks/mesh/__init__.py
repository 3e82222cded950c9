"""The benchmark mesh: a seeded company with a policy, column maps, a week of history, and work that goes on."""
