"""The streams of one call, as either side of a link holds them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from flow_lsp.language.constants import Value
from flow_lsp.remote.protocol.frames import Frame, ProtocolError
from flow_lsp.runtime.failures import FlowFailure
from flow_lsp.runtime.limits import Limits
from flow_lsp.runtime.scheduling.signals import Party, Signal

if TYPE_CHECKING:
    from flow_lsp.remote.protocol.inflow import Inflow
    from flow_lsp.remote.protocol.link import Link
    from flow_lsp.remote.protocol.outflow import Outflow

_QUIET_SECONDS = 0.05


class CallStreams(Signal):
    """As it is, it holds the streams of a link that belong to no call."""

    is_caller = False

    def __init__(self, link: Link, number: int, limits: Limits) -> None:
        super().__init__()
        self.link, self.number, self.limits = link, number, limits
        self.inflows: dict[int, Inflow] = {}
        self.outflows: dict[int, Outflow] = {}
        self.failure: FlowFailure | None = None
        self.moved_at = 0.0
        """When values or credit last came."""

    def causes(self) -> Iterable[Party]:
        """When nothing moves, the other side may be waiting for credit that is held back here.

        The run then sees whether a reader that holds it back is itself waiting for this call,
        and makes room if so, as it does for a handler of its own.
        """
        if self.link.loop.time() - self.moved_at < _QUIET_SECONDS:
            return ()
        held = (inflow.channel.backlog for inflow in self.inflows.values() if inflow.is_held)
        return list(filter(None, held))

    def take(self, frame: Frame) -> None:
        """A frame that names this call."""
        raise ProtocolError(f"`{type(frame).__name__.lower()}` cannot be sent in this direction")

    def note_output(self, values: list[Value]) -> None:
        """These are about to be sent on one of its outputs."""

    def stream_ended(self) -> None:
        self.wake()

    def fail(self, failure: FlowFailure) -> None:
        """Something on this side has gone wrong with one of its streams."""

    def break_off(self, failure: FlowFailure) -> None:
        """Nothing more will cross."""
        self.link.forget(self)
        for outflow in list(self.outflows.values()):
            outflow.close()
        for inflow in list(self.inflows.values()):
            inflow.break_off(failure)
        self.wake()
