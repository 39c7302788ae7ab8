"""Recording and transcription. Only `handlers` and `options` import without the `speech` extra."""
