"""Finding actions and types in Python source, which is parsed and never imported."""
