"""The state-graph builder: nodes that change a typed state, compiled to Flow."""

from flow_lsp.chat.agents import ChatMessage, ChatSession
from flow_lsp.chat.graph.builder import Flow
from flow_lsp.chat.graph.models import CallableModel, LLMRequest, LLMResponse, node_model
from flow_lsp.chat.graph.parts import Call, ConfigError, Join, Map, Merge, Route
from flow_lsp.chat.graph.prices import Prices
from flow_lsp.chat.graph.runner import FlowResult, FlowRunner
from flow_lsp.chat.messages import Message
from flow_lsp.chat.tools import ToolContext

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
