"""The ports of one attempt at a call, so that a failed attempt leaves the call's own untouched."""

from flow_lsp.runtime.actions.action import Activation
from flow_lsp.runtime.scheduling.fibers import Group, Waiting
from flow_lsp.runtime.scheduling.signals import Signal
from flow_lsp.runtime.streams.channel import HOST, Channel, Cursor
from flow_lsp.schema.standard import standard_catalogue

_ATTEMPTS = "attempts"
"""The holder that keeps a call's inputs from their first value, while it may be repeated."""


def hold_inputs(call: Activation) -> None:
    for channel in call.inputs.values():
        channel.holders.add(_ATTEMPTS)


class AttemptPorts(Signal):
    """Copies the call's inputs to the attempt, and the attempt's outputs to the call.

    An attempt is committed once no other can follow it. Until then, the call's outputs stay open
    even if the attempt closes its own. As a signal, this changes when the attempt is committed.
    """

    def __init__(self, call: Activation, attempt: Activation, group: Group) -> None:
        super().__init__()
        self._call, self._attempt, self._group = call, attempt, group
        self._is_committed = False
        self._outputs: list[tuple[Cursor, Channel]] = []
        for name, source in call.inputs.items():
            own = attempt.inputs[name] = Channel(source.title, source.buffers, {HOST})
            own.derived_from = (source,)
            self._start_copy(source, own, is_output=False)
        for name, target in call.outputs.items():
            own = attempt.outputs[name] = Channel(target.title, target.buffers, set())
            own.had_readers, own.writers = target.had_readers, target.writers
            target.derived_from = (own,)
            cursor = self._start_copy(own, target, is_output=True)
            self._outputs.append((cursor, target))
            # A handler may skip an output that nothing reads, or stop early.
            target.on_unread = cursor.close
            if not (target.holders or target.cursors):
                cursor.close()

    @property
    def has_written(self) -> bool:
        return any(map(self._has_value, self._attempt.outputs.values()))

    def _has_value(self, output: Channel) -> bool:
        """A standard action reports as it goes, as `web-fetch` gives the headers of a 503.

        So its values count only on the outputs that the flow reads.
        """
        if not output.last.batch:
            return False
        return output.had_readers or self._call.schema.name not in standard_catalogue().actions

    def commit(self) -> None:
        if self._is_committed:
            return
        self._is_committed = True
        for channel in self._call.inputs.values():
            channel.release(HOST)
            channel.release(_ATTEMPTS)
        self.wake()

    def flush(self) -> None:
        """Give the call what its last attempt wrote and closed, and is still on its way."""
        for cursor, target in self._outputs:
            while not target.ended and (batch := cursor.take()):
                target.extend(batch)
            _copy_marks(cursor.channel, target)
            if cursor.channel.ended:
                target.end(cursor.channel.failure)

    def close(self) -> None:
        for cursor, target in self._outputs:
            target.on_unread = None
            cursor.close()

    def _start_copy(self, source: Channel, target: Channel, *, is_output: bool) -> Cursor:
        cursor = Cursor(source, None)
        fiber = cursor.reader = self._group.spawn(self._copy(cursor, target, is_output), None)
        if not is_output:
            fiber.owned[cursor] = None
            target.writers = lambda: (fiber,)
        return cursor

    def _copy(self, cursor: Cursor, target: Channel, is_output: bool) -> Waiting[None]:
        source, scheduler = cursor.channel, self._group.scheduler
        while not target.ended:
            if is_output and not self._is_committed and self._has_value(source):
                self.commit()
            if batch := cursor.take():
                is_past_checkpoint = target.extend(batch)
                while is_past_checkpoint and target.is_full() and target.backlog:
                    yield scheduler.park(target.backlog)
                if scheduler.should_pause():
                    yield None
            elif not source.ended:
                yield scheduler.park(source)
            elif is_output and not self._is_committed:
                yield scheduler.park(self)
            else:
                _copy_marks(source, target)
                target.end(source.failure)


def _copy_marks(source: Channel, target: Channel) -> None:
    target.mark_incomplete(source.incomplete())
    target.cut_from, target.is_absent = source.cut_from, source.is_absent
