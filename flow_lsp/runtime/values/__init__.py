"""What expressions compute. Nothing here waits, and every failure is a `StatusException`."""
