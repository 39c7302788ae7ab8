"""Compiles a flow's checked graph into closures, and has the state that they run on."""
