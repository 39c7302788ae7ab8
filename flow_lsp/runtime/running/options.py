"""What a host can set for a run, and for every run that its handlers start."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias

from msgspec import Struct

from flow_lsp.runtime.limits import Limits
from flow_lsp.runtime.running.events import Event, Logged, to_logger

if TYPE_CHECKING:
    from flow_lsp.runtime.host.action import Action
    from flow_lsp.runtime.host.schemas import ActionSchema

Handler: TypeAlias = Callable[["Action"], Awaitable[object] | None]
Guard: TypeAlias = Handler
"""Sees an action before it starts, and refuses it by raising."""


class Peer(Protocol):
    """Where `call` sends an action."""

    def describe(self, name: str, /) -> ActionSchema | None:
        """The schema of one of its actions. It gives the same object while that is unchanged."""

    async def perform(self, action: Action, /) -> None:
        """Act as the handler: stream the ports, raise a failure, and stop when cancelled."""


class RunOptions(Struct, frozen=True, kw_only=True):
    limits: Limits = Limits()
    guards: Sequence[Guard] = ()
    listeners: Sequence[Callable[[Event], None]] = ()
    log: Callable[[Logged], None] = to_logger
    validate_inputs: bool = False
    """Whether inputs are held to their declared types, as they are in a strict run."""
    peer: Peer | None = None
