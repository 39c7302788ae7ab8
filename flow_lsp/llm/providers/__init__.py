"""Talks to the services that run models. All but `endpoints` need the `llm` extra."""
