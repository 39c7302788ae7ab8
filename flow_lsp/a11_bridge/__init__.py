"""A11's registries and actions, used through its public API. Only the `a11` extra needs this."""
