"""Flows across machines. Each part is imported by its own name, so that none loads another."""
