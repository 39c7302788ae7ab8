"""Runs the steps of a run in turns, and its handlers in tasks."""
