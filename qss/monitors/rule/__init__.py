"""The rule for numbers. `expecting.py` puts its parts together.

Arrays have an entry for each batch of the history, oldest first. Those that say so have the new batch too, last.
"""
