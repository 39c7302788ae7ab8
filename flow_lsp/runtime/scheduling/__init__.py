"""Takes turns among the steps of a run, and notices when none can go on."""
