"""The `qss` command. Its modules import the heavy parts only in the commands that need them."""
