"""Checked documents, linked to the actions of a run and started from Python."""
