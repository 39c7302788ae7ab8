"""An input that checks each value as it arrives."""

from collections.abc import Callable
from typing import Protocol

from flow_lsp.base.status import StatusException
from flow_lsp.language.constants import Value
from flow_lsp.runtime.failures import FlowFailure, as_failure
from flow_lsp.runtime.streams.batches import Batch, like
from flow_lsp.runtime.streams.channel import HOST, Buffers, Channel


class Check(Protocol):
    """Both methods refuse by raising a status."""

    def values(self, batch: Batch) -> Batch: ...

    def end(self) -> None: ...


class InputChannel(Channel):
    __slots__ = ("_check", "_is_held", "_is_refused", "_on_refusal")

    def __init__(
        self, title: str, buffers: Buffers | None, holders: set[object] | None = None
    ) -> None:
        Channel.__init__(self, title, buffers, holders or {HOST})
        self._check: Check | None = None
        self._on_refusal: Callable[[FlowFailure], None] | None = None
        self._is_held = self._is_refused = False

    def hold_to(self, check: Check, on_refusal: Callable[[FlowFailure], None]) -> None:
        """Check what was written so far, which may raise, and then every later write."""
        if self._is_held:
            return
        segment, self._filling = self.first, None
        while segment := segment and segment.next:
            segment.batch = _checked(segment.batch, check)
        if self.ended and not self.failure:
            check.end()
        self._is_held = True
        if not self.ended:
            self._check, self._on_refusal = check, on_refusal

    def append(self, value: Value) -> bool:
        return self.extend([value]) if self._check else Channel.append(self, value)

    def extend(self, batch: Batch) -> bool:
        if self._check and not self.ended:
            try:
                batch = _checked(batch, self._check)
            except StatusException as error:
                self._refuse(error)
        # The writer hears of a refusal as of any failure of the action: from its status.
        return not self._is_refused and Channel.extend(self, batch)

    def end(self, failure: FlowFailure | None = None) -> None:
        if self._check and not (failure or self.ended):
            try:
                self._check.end()
            except StatusException as error:
                self._refuse(error)
        # These refer back to the channel, which would then be left to the cycle collector.
        self._check = self._on_refusal = None
        Channel.end(self, failure)

    def _refuse(self, error: StatusException) -> None:
        self._is_refused, on_refusal = True, self._on_refusal
        self.end(failure := as_failure(error))
        if on_refusal:
            on_refusal(failure)


def _checked(batch: Batch, check: Check) -> Batch:
    values = check.values(batch)
    return batch if values is batch else like(batch, values)
