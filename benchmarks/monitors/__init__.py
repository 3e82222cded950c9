"""How well the monitors tell faults from ordinary days in real feeds, and what judging costs."""
