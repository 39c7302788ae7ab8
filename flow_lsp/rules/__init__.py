"""Findings over the checked graph, and the checker that gathers them."""
