"""The words of Flow, each stated once, with its types, counts, patterns and formats."""
