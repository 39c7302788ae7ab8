"""Source and an environment to a runnable program, for a command, Python, a peer or a model."""
