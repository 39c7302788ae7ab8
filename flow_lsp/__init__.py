"""Tools for Flow, a language that joins the streaming ports of registered actions.

The public names are imported when first used, so that the linter starts without them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from flow_lsp import a11_bridge  # noqa: F401  Importing it plugs it into the runtime.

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
    from flow_lsp.runtime.actions.action import Action as Action
    from flow_lsp.runtime.actions.action import ActionRegistry as ActionRegistry
    from flow_lsp.runtime.actions.action import RunOptions as RunOptions
    from flow_lsp.runtime.limits import Limits as Limits
    from flow_lsp.runtime.schemas import ActionHeaderSchema as ActionHeaderSchema
    from flow_lsp.runtime.schemas import ActionPortSchema as ActionPortSchema
    from flow_lsp.runtime.schemas import ActionSchema as ActionSchema
    from flow_lsp.runtime.streams.node import AsyncNode as AsyncNode
    from flow_lsp.runtime.streams.node import NodeMap as NodeMap
    from flow_lsp.runtime.values.kinds import Chunk as Chunk
    from flow_lsp.runtime.values.kinds import Instant as Instant
    from flow_lsp.runtime.values.media import from_chunk as from_chunk
    from flow_lsp.runtime.values.media import to_chunk as to_chunk

_MODULES = ("chat", "flow", "llm", "status", "testing", "ui")
_HOMES = {
    "Action": "runtime.actions.action",
    "ActionHeaderSchema": "runtime.schemas",
    "ActionPortSchema": "runtime.schemas",
    "ActionRegistry": "runtime.actions.action",
    "ActionSchema": "runtime.schemas",
    "AsyncNode": "runtime.streams.node",
    "Chunk": "runtime.values.kinds",
    "Duration": "language.constants",
    "Instant": "runtime.values.kinds",
    "Limits": "runtime.limits",
    "NodeMap": "runtime.streams.node",
    "RunOptions": "runtime.actions.action",
    "Session": "remote.client.session",
    "Status": "base.status",
    "StatusCode": "base.status",
    "StatusException": "base.status",
    "connect_mcp": "mcp",
    "connect": "remote.connecting",
    "from_chunk": "runtime.values.media",
    "register_standard_actions": "actions.standard",
    "to_chunk": "runtime.values.media",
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
