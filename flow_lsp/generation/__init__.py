"""What a model needs in order to write flows: a reference to read, and a grammar to obey."""
