"""Sessions with a gateway, ours or A11's."""
