"""One run: its limits, events and failures, and the gate at which actions start."""
