"""Digests of what a call was given, by which a replay knows that it gets the same again."""

from collections.abc import Callable, Mapping
from enum import Enum, auto

from flow_lsp.base.status import StatusException
from flow_lsp.language.words import CONTROL_PORT
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.journal.entries import Inputs
from flow_lsp.runtime.journal.stored_values import StoredValues, items_of
from flow_lsp.runtime.streams.batches import Batch
from flow_lsp.runtime.streams.channel import Channel
from flow_lsp.runtime.streams.taps import Tap
from flow_lsp.runtime.tracing.secret_names import is_secret_name

_LONG_BYTES = 2**20
_EMPTY = (0, True, b"")


class Digest:
    """A hash of the values of one port, which does not depend on how they were batched."""

    __slots__ = ("_hasher", "count", "size")

    def __init__(self, values: StoredValues) -> None:
        self._hasher = values.hasher()
        self.count = self.size = 0

    def add(self, count: int, data: bytes) -> None:
        self._hasher.update(items_of(data))
        self.count += count
        self.size += len(data)

    def value(self) -> bytes:
        return self._hasher.digest() if self.count else b""


class Match(Enum):
    SAME = auto()
    OTHER = auto()
    NOT_YET = auto()


class InputDigests:
    """What a call has been given so far. `clock` gives the run's time."""

    def __init__(
        self,
        activation: BaseActivation,
        values: StoredValues,
        inherited: Mapping[str, bytes],
        clock: Callable[[], int],
    ) -> None:
        # The run's own headers and credentials are given again on resuming, and may have changed.
        headers = sorted(
            [name, value]
            for name, value in (activation.headers.items() if activation.site else ())
            if inherited.get(name) != value and not is_secret_name(name)
        )
        name = activation.schema.name
        self._action = values.hasher(values.encode([name, headers]) if headers else name.encode())
        self._values, self._clock = values, clock
        self.changed_at = clock()
        self._ports = {
            name: self._follow(channel)
            for name, channel in activation.inputs.items()
            if name != CONTROL_PORT
        }

    def _follow(self, channel: Channel) -> tuple[Tap, Digest]:
        digest = Digest(self._values)

        def add(batch: Batch) -> None:
            self.changed_at = self._clock()
            try:
                digest.add(len(batch), self._values.encode(batch[:]))
            except StatusException:  # A batch that cannot be encoded is only counted.
                digest.count += len(batch)

        return Tap(channel, add), digest

    @property
    def are_long(self) -> bool:
        return any(digest.size > _LONG_BYTES for _, digest in self._ports.values())

    def snapshot(self) -> Inputs:
        ports = {
            name: (digest.count, tap.channel.ended and not tap.channel.failure, digest.value())
            for name, (tap, digest) in self._ports.items()
        }
        return Inputs(self._action.digest()[:8], ports)

    def match(self, recorded: Inputs) -> Match:
        now, outcome = self.snapshot(), Match.SAME
        if now.action != recorded.action:
            return Match.OTHER
        for name in now.ports.keys() | recorded.ports.keys():
            count, has_ended, digest = now.ports.get(name, _EMPTY)
            old_count, had_ended, old_digest = recorded.ports.get(name, _EMPTY)
            if count < old_count:
                if has_ended:
                    return Match.OTHER
                outcome = Match.NOT_YET
            elif had_ended if count > old_count else digest != old_digest:
                return Match.OTHER
            elif had_ended and not has_ended:
                outcome = Match.NOT_YET
        return outcome

    def close(self) -> None:
        for tap, _ in self._ports.values():
            tap.close()
