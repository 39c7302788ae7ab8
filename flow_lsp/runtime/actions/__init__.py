"""What Python code works with: actions, registries, peers, and typed functions as handlers."""
