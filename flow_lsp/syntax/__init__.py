"""Text to a typed syntax tree, one declaration at a time."""
