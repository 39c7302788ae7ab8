"""Places, diagnostics, status codes and limits. Nothing here knows the grammar."""
