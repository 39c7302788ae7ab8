"""Names, ports, types and counts: the checked graph that every tool and the runtime read."""
