"""For testing flows: fake actions, a scripted model, and a clock that does not make a test wait."""

from flow_lsp.llm.messages import ToolCall
from flow_lsp.testing.clock import run
from flow_lsp.testing.fakes import Call, Fake, fake
from flow_lsp.testing.model import ScriptedModel, Thought

__all__ = ["Call", "Fake", "ScriptedModel", "Thought", "ToolCall", "fake", "run"]
