"""Runs the checked graph."""
