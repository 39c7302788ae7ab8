"""What a Python host works with: schemas, registries, actions and nodes."""
