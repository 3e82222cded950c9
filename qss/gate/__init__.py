"""Whether a pipeline is held, which `decide.py` settles, and the words that say why."""
