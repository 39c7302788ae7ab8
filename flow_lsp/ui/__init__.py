"""The page in which people run flows and chat with them."""

from flow_lsp.ui.serving import serve

__all__ = ["serve"]
