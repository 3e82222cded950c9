"""Use cases that advise on checks."""
