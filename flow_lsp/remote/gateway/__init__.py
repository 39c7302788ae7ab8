"""The server behind `flow gateway`."""
