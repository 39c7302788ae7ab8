"""The state-graph builder: nodes that change a typed state."""
