"""The HTTP actions, and the guard on the addresses that they reach."""
