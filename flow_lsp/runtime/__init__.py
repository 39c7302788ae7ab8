"""Runs the checked graph. docs/architecture.md lists its layers."""
