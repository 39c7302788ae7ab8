"""Conversations with flows, and the fluent builder. `flow_lsp.chat.graph` is the other builder."""

from flow_lsp.builders.fluent.builder import Flow, flow
from flow_lsp.builders.fluent.engine import Engine, MockLLM
from flow_lsp.builders.messages import Context, Message
from flow_lsp.chat import graph
from flow_lsp.chat.agents import ChatMessage, ChatSession
from flow_lsp.chat.conversations import Chat, Conversation
from flow_lsp.chat.ports import is_chat_flow
from flow_lsp.chat.turns import Summary, Turn

__all__ = [
    "Chat",
    "ChatMessage",
    "ChatSession",
    "Context",
    "Conversation",
    "Engine",
    "Flow",
    "Message",
    "MockLLM",
    "Summary",
    "Turn",
    "flow",
    "graph",
    "is_chat_flow",
]
