"""The public names of the state-graph builder, which is in `flow_lsp.builders.graph`."""

from flow_lsp.builders.graph.builder import Flow
from flow_lsp.builders.graph.models import CallableModel, LLMRequest, LLMResponse, node_model
from flow_lsp.builders.graph.parts import Call, ConfigError, Join, Map, Merge, Route
from flow_lsp.builders.graph.prices import Prices
from flow_lsp.builders.graph.runner import FlowResult, FlowRunner
from flow_lsp.builders.messages import Message
from flow_lsp.builders.tools import ToolContext
from flow_lsp.chat.agents import ChatMessage, ChatSession

__all__ = [
    "Call",
    "CallableModel",
    "ChatMessage",
    "ChatSession",
    "ConfigError",
    "Flow",
    "FlowResult",
    "FlowRunner",
    "Join",
    "LLMRequest",
    "LLMResponse",
    "Map",
    "Merge",
    "Message",
    "Prices",
    "Route",
    "ToolContext",
    "node_model",
]
