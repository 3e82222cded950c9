"""A dataset's current checks, its own score, and the windows in which its checks failed."""
