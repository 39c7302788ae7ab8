"""Stops a run, steps through it and looks inside it. No other run meets this code."""
