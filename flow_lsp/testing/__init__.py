"""For testing flows: fake actions, and a clock that does not make a test wait."""

from flow_lsp.testing.clock import run
from flow_lsp.testing.fakes import Call, Fake, fake

__all__ = ["Call", "Fake", "fake", "run"]
