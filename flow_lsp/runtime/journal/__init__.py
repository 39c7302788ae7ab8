"""Durable runs: a journal of all that a run takes from outside, and the store that keeps it."""
