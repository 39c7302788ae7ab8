"""Compiles the checked graph into closures, and holds what they work on in a run."""
