"""Streams as logs of batches with a cursor for each reader, and as nodes for Python code."""
