"""Tools for Flow, a language that joins the streaming ports of registered actions.

The public names are imported when first used, so that the linter starts without them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from flow_lsp import a11_bridge, loader, remote  # noqa: F401  They plug into the runtime.

if TYPE_CHECKING:
    from flow_lsp import chat as chat
    from flow_lsp import flow as flow
    from flow_lsp import llm as llm
    from flow_lsp import status as status
    from flow_lsp import testing as testing
    from flow_lsp import ui as ui
    from flow_lsp.actions.standard import register_standard_actions as register_standard_actions
    from flow_lsp.base.status import Status as Status
    from flow_lsp.base.status import StatusCode as StatusCode
    from flow_lsp.base.status import StatusException as StatusException
    from flow_lsp.language.constants import Duration as Duration
    from flow_lsp.mcp import connect_mcp as connect_mcp
    from flow_lsp.remote.client.session import Session as Session
    from flow_lsp.remote.connecting import connect as connect
    from flow_lsp.runtime.api.actions import Action as Action
    from flow_lsp.runtime.api.actions import ActionHeaderSchema as ActionHeaderSchema
    from flow_lsp.runtime.api.actions import ActionPortSchema as ActionPortSchema
    from flow_lsp.runtime.api.actions import ActionRegistry as ActionRegistry
    from flow_lsp.runtime.api.actions import ActionSchema as ActionSchema
    from flow_lsp.runtime.api.actions import AsyncNode as AsyncNode
    from flow_lsp.runtime.api.actions import Limits as Limits
    from flow_lsp.runtime.api.actions import NodeMap as NodeMap
    from flow_lsp.runtime.api.actions import RunOptions as RunOptions
    from flow_lsp.runtime.api.functions import Header as Header
    from flow_lsp.runtime.api.functions import InputPort as InputPort
    from flow_lsp.runtime.api.functions import OutputPort as OutputPort
    from flow_lsp.runtime.api.functions import action_from_callable as action_from_callable
    from flow_lsp.runtime.api.values import Chunk as Chunk
    from flow_lsp.runtime.api.values import Instant as Instant
    from flow_lsp.runtime.api.values import from_chunk as from_chunk
    from flow_lsp.runtime.api.values import to_chunk as to_chunk

_MODULES = ("chat", "flow", "llm", "status", "testing", "ui")
_HOMES = {
    "Action": "runtime.api.actions",
    "ActionHeaderSchema": "runtime.api.actions",
    "ActionPortSchema": "runtime.api.actions",
    "ActionRegistry": "runtime.api.actions",
    "ActionSchema": "runtime.api.actions",
    "AsyncNode": "runtime.api.actions",
    "Chunk": "runtime.api.values",
    "Duration": "language.constants",
    "Header": "runtime.api.functions",
    "InputPort": "runtime.api.functions",
    "Instant": "runtime.api.values",
    "Limits": "runtime.api.actions",
    "NodeMap": "runtime.api.actions",
    "OutputPort": "runtime.api.functions",
    "RunOptions": "runtime.api.actions",
    "Session": "remote.client.session",
    "Status": "base.status",
    "StatusCode": "base.status",
    "StatusException": "base.status",
    "action_from_callable": "runtime.api.functions",
    "connect_mcp": "mcp",
    "connect": "remote.connecting",
    "from_chunk": "runtime.api.values",
    "register_standard_actions": "actions.standard",
    "to_chunk": "runtime.api.values",
}


def __dir__() -> list[str]:
    return sorted([*_MODULES, *_HOMES])


if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.
    __all__ = __dir__()

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        found = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return found
