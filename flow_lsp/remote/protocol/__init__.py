"""The wire protocol: frames, streams with credit, and calls in both directions."""
