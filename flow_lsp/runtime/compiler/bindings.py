"""A port or node in one run of its body, and the counting of references to its channel.

A channel ends when its last writer is done, and keeps its values from the first one until its last
reader has started. So the compiler lists every writer and reader as a `Reference`, a
`ChannelBinding` starts with all of them, and each is released at run time. For example:

    n = node()
    xs -> n                 # writer 1
    if verbose {
      "done" -> n           # writer 2
      n -> details          # reader 1
    }
    for x in xs {
      n | count -> totals   # reader 2
    }

- Writer 1 is released when its pipe ends (`Context.at_end`). Writer 2 belongs to the `if`, the step
  in the body that declares `n`, and is released when that ends, whether or not its body ran. With
  both gone, `n` ends.
- Reader 1 is released as it opens its cursor. If `verbose` is false it never will, so the `if`
  releases it on skipping the body (`Context.if_skipped`).
- Reader 2 starts from the first value in every pass, so the loop has its reference, and releases it
  when the loop ends. With both gone, `n` forgets each value that its open cursors have passed.

Readers that have not been released are the channel's `holders`. Value reads, such as `n + 1`, share
one cursor and one holder, until the last of them is released. A body that fails calls `abandon`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from secrets import token_hex

from msgspec import UNSET

from flow_lsp.base.status import StatusException, invalid
from flow_lsp.language.constants import Value
from flow_lsp.language.types import UNKNOWN
from flow_lsp.resolve import graph
from flow_lsp.resolve.graph import Role, Writing
from flow_lsp.runtime.compiler.context import Context, Owner
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.compiler.reading import ValueReader, after_the_first, follow
from flow_lsp.runtime.compiler.terms import cast_to
from flow_lsp.runtime.execution.call_inputs import CallInputCheck
from flow_lsp.runtime.failures import FlowFailure, located
from flow_lsp.runtime.scheduling.fibers import Waiting
from flow_lsp.runtime.scheduling.signals import Blocker
from flow_lsp.runtime.streams.batches import Computed, Stream
from flow_lsp.runtime.streams.channel import ANYONE, HOST, Channel, Cursor
from flow_lsp.runtime.streams.node import AsyncNode
from flow_lsp.runtime.values.coercion import Cast
from flow_lsp.runtime.values.conversions import text
from flow_lsp.runtime.values.copies import snapshot
from flow_lsp.runtime.values.hosts import normalize

_VALUE_READERS = "value readers"
"""The holder that stands for all the value reads of a channel."""


class BindingPlan:
    """The references to a channel. Build it after compiling every statement that can name it."""

    def __init__(self, cx: Context, declared: graph.Channel) -> None:
        self.declared = declared
        self.title = declared.title
        self.is_port = declared.role in (Role.INPUT, Role.OUTPUT)
        self.is_input = declared.role is Role.INPUT
        self.is_made_here = not self.is_port and declared.attach is None
        self.value_readers = frozenset(cx.value_readers.get(declared, ()))
        self.holders = {
            *cx.readers.get(declared, ()),
            *([_VALUE_READERS] if self.value_readers else ()),
        }
        if declared.lent:
            self.holders.add(ANYONE)
        elif declared.role is Role.CALL_INPUT:
            self.holders.add(HOST)
        self.default = _compile_default(cx, declared)
        self.writers = _writers(cx, declared) or _placeholder_writers(cx, declared)
        """The tokens that keep the channel open, each with the step that releases it."""
        self.starts_closed = not self.writers and declared.role is not Role.INPUT


def input_conversion(declared: graph.Channel) -> Cast | None:
    """How a call's input converts its values, or None if they need no check."""
    if declared.role is not Role.CALL_INPUT or declared.port is None or declared.call is None:
        return None
    streams = (write.root and write.root.stream for write in declared.writes)
    given = (stream.type if stream else UNKNOWN for stream in streams)
    return CallInputCheck.conversion_for(declared.call.action.text, declared.port, given)


def _compile_default(cx: Context, declared: graph.Channel) -> Callable[[], Value] | None:
    """Makes the default of an input as a value of its type."""
    port = declared.port
    if declared.role is not Role.INPUT or port is None or port.default is UNSET:
        return None
    cast, site = cast_to(port.type), cx.site(declared)

    def make() -> Value:
        try:
            return cast(snapshot(port.default))
        except StatusException as error:
            raise located(error, site) from None

    return make


def _or_default(stream: Stream, default: Callable[[], Value]) -> Stream:
    is_empty = True
    for batch in stream:
        if batch and is_empty:
            is_empty, batch = (
                False,
                Computed([default(), *batch[1:]]) if batch[0] is None else batch,
            )
        yield batch
    if is_empty:
        yield Computed([default()])


def _writers(cx: Context, channel: graph.Channel) -> dict[object, Owner]:
    writers: dict[object, Owner] = {}
    for write in channel.writes:
        owner = write.writer or write.root
        if write.how in (Writing.ABORT, Writing.DRAIN) or owner is None:
            continue
        if write.root and write.root.idle:
            continue
        # A stage with `into` finishes before its statement does.
        token = write if write.how is Writing.INTO and write.body is channel.body else owner
        if token not in writers:
            writers[token] = owner
            cx.at_end[owner].append((channel, token))
    return writers


def _placeholder_writers(cx: Context, channel: graph.Channel) -> dict[object, Owner]:
    """The call, `abort` or `wait` that keeps a channel open when no statement writes it."""
    placeholders: dict[object, Owner] = {channel.call: channel.call} if channel.call else {}
    if channel.role in (Role.INPUT, Role.CALL_OUTPUT) or channel.attach:
        return placeholders
    steps = [write.step for write in channel.writes if write.how is Writing.ABORT]
    steps += cx.waits.get(channel, ()) if channel.role is Role.NODE else ()
    for step in filter(None, steps):
        cx.schedule_release((channel, step), step, channel.body)
        outermost = step
        while outermost.body is not channel.body and outermost.body.owner:
            outermost = outermost.body.owner
        placeholders[step] = outermost
    return placeholders


class ChannelBinding:
    __slots__ = (
        "_cursor",
        "_frame",
        "_plan",
        "_reader",
        "_value_readers",
        "_writers",
        "channel",
        "id",
    )

    def __init__(self, plan: BindingPlan, frame: Frame) -> None:
        self._plan = plan
        self._frame = frame
        self._writers = plan.writers.copy()
        self._value_readers = set(plan.value_readers) if plan.value_readers else None
        self._reader: ValueReader | None = None
        self._cursor: Cursor | None = None
        self.id = ""
        self.channel: Channel | None = None
        """None until a node that attaches has its id."""
        declared, instance = plan.declared, frame.instance
        if plan.is_made_here:
            channel = Channel(plan.title, instance.run.buffers, plan.holders.copy())
            if declared.lent:
                self.id = f"{declared.name}-{token_hex(8)}"
                instance.node_map(declared.node_map).nodes[self.id] = AsyncNode(channel, self.id)
        elif plan.is_port:
            channel = instance.activation.port(declared.name, is_input=plan.is_input)
            if plan.is_input:
                channel.holders |= plan.holders
                channel.release(HOST)
        else:
            return
        self.channel = channel
        if plan.starts_closed:
            channel.is_absent = declared.role is Role.CALL_INPUT
            channel.end()
        elif self._writers and not channel.ended:
            channel.writers = self._writing_steps

    def _writing_steps(self) -> Iterable[Blocker]:
        return [self._frame[step] for step in self._writers.values() if step in self._frame]

    def attach(self, target: Value) -> None:
        instance, declared = self._frame.instance, self._plan.declared
        record = normalize(target)
        self.id = text(record.get("id") if type(record) is dict else target)
        if not self.id:
            raise invalid(f"`{declared.name}` cannot attach to a node whose id is empty")
        channel = self.channel = instance.node_map(declared.node_map).attach(self.id).channel
        if not channel.is_fed_from_outside:
            channel.buffers = channel.buffers or instance.run.buffers
        if self._writers:
            channel.writers = channel.writers or self._writing_steps
        elif self._plan.writers:
            channel.end()

    def attached(self) -> Waiting[Channel]:
        while self.channel is None:
            yield self._frame.scheduler.park(self._frame[self._plan.declared.attach])
        return self.channel

    def incomplete(self) -> str:
        return self.channel.incomplete() if self.channel else ""

    def release(self, token: object) -> None:
        """Drop the reference of one writer or reader. Dropping it twice does nothing."""
        if self._writers.pop(token, None):
            if not self._writers and self.channel:
                self.channel.end()
        elif self._value_readers and token in self._value_readers:
            self._value_readers.remove(token)
            if not self._value_readers:
                self._close_value_reader()
        elif self.channel and self.channel.holders:
            self.channel.release(token)

    def drain(self, *, even_attached: bool) -> None:
        """Close a node that no statement writes, now that a `drain` or `wait` on it runs."""
        for token in [token for token in self._writers if isinstance(token, graph.Wait)]:
            self.release(token)
        if even_attached and self.channel and self._plan.declared.attach and not self._plan.writers:
            self.channel.end()

    def abandon(self, failure: FlowFailure) -> None:
        """Drop every reference, because the declaring body has failed or was cancelled."""
        if channel := self.channel:
            self._close_value_reader()
            for holder in self._plan.holders - {ANYONE}:
                channel.release(holder)
            if self._writers and not self._plan.is_port:
                channel.end(failure)

    def read(self, holder: object) -> Stream:
        """Every value from the first, for one fiber. Opening the cursor releases `holder`."""
        channel = self.channel or (yield from self.attached())
        scheduler = self._frame.scheduler
        fiber = scheduler.current
        cursor = Cursor(channel, fiber)
        channel.release(holder)
        fiber.owned[cursor] = None
        try:
            yield from self._unskipped(cursor)
        finally:
            fiber.owned.pop(cursor, None)
            cursor.close()

    def read_value(self) -> Waiting[Value]:
        """Read one value for an expression. Such reads may be far apart, so no writer waits."""
        channel = self.channel or (yield from self.attached())
        if self._reader is None:
            self._cursor = Cursor(channel, None)
            self._reader = ValueReader(self._unskipped(self._cursor))
            channel.release(_VALUE_READERS)
        if self._plan.declared.single:
            return (yield from self._reader.only_value(self._plan.title))
        return (yield from self._reader.next_value())

    def _unskipped(self, cursor: Cursor) -> Stream:
        stream, skipped = follow(cursor, self._frame.scheduler), self._plan.declared.skipped
        if self._plan.default:
            stream = _or_default(stream, self._plan.default)
        return after_the_first(skipped, stream) if skipped else stream

    def _close_value_reader(self) -> None:
        if self._cursor:
            self._cursor.close()
        elif self.channel:
            self.channel.release(_VALUE_READERS)
