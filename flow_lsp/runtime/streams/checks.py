"""Checks each value of an input as it arrives."""

from collections.abc import Callable
from typing import Protocol

from flow_lsp.base.status import StatusException
from flow_lsp.runtime.failures import FlowFailure, as_failure
from flow_lsp.runtime.streams.batches import Batch, like
from flow_lsp.runtime.streams.channel import Channel


class Check(Protocol):
    """Both methods refuse by raising a status."""

    def values(self, batch: Batch) -> Batch: ...

    def end(self) -> None: ...


def apply_check(channel: Channel, check: Check, on_refusal: Callable[[FlowFailure], None]) -> None:
    """Check what was written so far, which may raise, and then every later write."""
    if channel.is_checked:
        return
    channel.seal()
    segment = channel.first
    while segment := segment and segment.next:
        segment.batch = _checked(segment.batch, check)
    if not channel.ended:
        channel.inspector = _Inspector(check, on_refusal)
    elif not channel.failure:
        check.end()
    channel.is_checked = True


class _Inspector:
    __slots__ = ("_check", "_on_refusal")

    def __init__(self, check: Check, on_refusal: Callable[[FlowFailure], None]) -> None:
        self._check, self._on_refusal = check, on_refusal

    def let_in(self, channel: Channel, batch: Batch) -> Batch | None:
        try:
            return _checked(batch, self._check)
        except StatusException as error:
            self._refuse(channel, error)
        return None

    def let_end(self, channel: Channel) -> None:
        try:
            self._check.end()
        except StatusException as error:
            self._refuse(channel, error)

    def _refuse(self, channel: Channel, error: StatusException) -> None:
        channel.end(failure := as_failure(error))
        channel.inspector = _REFUSED
        self._on_refusal(failure)


class _Refused:
    """Drops later writes. Their writer hears of the refusal from the action's status."""

    def let_in(self, channel: Channel, batch: Batch) -> None:
        return None

    def let_end(self, channel: Channel) -> None:
        pass


_REFUSED = _Refused()


def _checked(batch: Batch, check: Check) -> Batch:
    values = check.values(batch)
    return batch if values is batch else like(batch, values)
