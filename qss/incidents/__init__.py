"""How incidents open and clear, which are echoes of which, and whom they affect."""
