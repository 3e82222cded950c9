"""The places where a table can lie. `opening.py` tells them apart."""
