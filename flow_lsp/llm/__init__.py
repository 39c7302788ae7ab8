"""Models: a turn with one, actions as its tools, and the flows that it writes.

Only a turn with a provider's model needs the `llm` extra.
"""

from flow_lsp.llm import runner
from flow_lsp.llm.flow_tools import register_flow_tools
from flow_lsp.llm.grammar import flow_grammar
from flow_lsp.llm.headers import LlmHeaders
from flow_lsp.llm.interact import INTERACT_WITH_LLM_SCHEMA, interact_with_llm
from flow_lsp.llm.interactions import Interaction, Role, UsageMetadata
from flow_lsp.llm.steps import register_model_steps

__all__ = [
    "INTERACT_WITH_LLM_SCHEMA",
    "Interaction",
    "LlmHeaders",
    "Role",
    "UsageMetadata",
    "flow_grammar",
    "interact_with_llm",
    "register_flow_tools",
    "register_model_steps",
    "runner",
]
