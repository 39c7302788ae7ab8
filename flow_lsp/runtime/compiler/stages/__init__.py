"""The stages of a pipeline, each a generator over the batches of the one before."""
