"""Conversations with flows, which keep their turns and their state."""

from flow_lsp.chat.conversations import Chat, Conversation
from flow_lsp.chat.ports import is_chat_flow
from flow_lsp.chat.turns import Summary, Turn

__all__ = ["Chat", "Conversation", "Summary", "Turn", "is_chat_flow"]
