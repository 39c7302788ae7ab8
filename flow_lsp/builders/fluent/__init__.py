"""The fluent builder: a chain of steps over a list of messages."""
