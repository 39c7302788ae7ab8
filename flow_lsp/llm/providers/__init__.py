"""Talks to the services that run models. All modules but `endpoints` need the `llm` extra."""
