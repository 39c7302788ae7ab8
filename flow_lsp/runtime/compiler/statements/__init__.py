"""Compiles the statements of a flow. Each runs in a fiber of its own."""
