"""A run as records: in a trace file, and as OpenTelemetry spans."""
