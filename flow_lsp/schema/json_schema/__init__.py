"""JSON Schema, a format at the edge: one reader, one writer, and one place for `$ref`."""
