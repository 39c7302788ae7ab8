"""Refactorings. Each keeps the outputs of the flow, and is not offered where it could not."""
