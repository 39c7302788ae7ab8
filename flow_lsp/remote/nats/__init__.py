"""Workers on NATS, and those who call them."""
