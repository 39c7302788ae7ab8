"""One run: its events, budgets and ending, the gate, and the detection of deadlocks."""
