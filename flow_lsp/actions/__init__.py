"""The standard actions: streams, files, processes, time, randomness and HTTP."""
