"""Compiles the use of a name: as a source, as a value read, and as something to wait for."""

from collections.abc import Callable
from functools import partial
from typing import Any

from flow_lsp.base.status import Status
from flow_lsp.language.constants import Value
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.bindings import ChannelBinding
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.frames import CompiledStep, Frame, StreamFactory
from flow_lsp.runtime.compiler.lets import part_for
from flow_lsp.runtime.scheduling.fibers import Fiber, Waiting
from flow_lsp.runtime.streams.batches import Batch, Computed, Stream
from flow_lsp.runtime.streams.channel import Channel
from flow_lsp.runtime.values.conversions import text
from flow_lsp.runtime.values.copies import snapshot

_Fetch = Callable[[Frame], Waiting[Batch | None]]
"""Gives a batch of the one value that a name has, or None if it has none."""
_OK = Status()


def compile_source(cx: Context, mention: graph.StreamRef) -> StreamFactory:
    target = mention.target
    if isinstance(target, graph.Channel):
        cx.readers[target].add(mention)
        is_repeated = _hold(cx, mention, target, target.body) or cx.rereading
        holder = None if is_repeated else mention
        if _null_is_no_value(mention, target):
            return lambda frame: _unless_null(frame[target].read(holder))
        return lambda frame: frame[target].read(holder)
    if isinstance(target, graph.Variable):
        return partial(_value_of, target)
    fetch = _FETCHES[type(target)](cx, mention, target)

    def one_value(frame: Frame) -> Stream:
        if batch := (yield from fetch(frame)):
            yield batch

    return one_value


def _value_of(variable: graph.Variable, frame: Frame) -> Stream:
    yield frame[variable]


def _null_is_no_value(mention: graph.StreamRef, source: graph.Channel) -> bool:
    """An optional input that is given null counts as left out, so that a `for` over it is a guard.

    Null is a value of `any`, and an argument passes it on to a parameter that allows `None`.
    """
    if not (source.role is graph.Role.INPUT and source.gaps) or source.type.is_unknown:
        return False
    pipe = mention.root.step
    writes = pipe.writes if isinstance(pipe, graph.Pipe) and pipe.source is mention else []
    return not (writes and all(w.channel.call and w.channel.single for w in writes))


def _unless_null(stream: Stream) -> Stream:
    for batch in stream:
        if not batch or batch[0] is not None:
            yield batch


def compile_read(cx: Context, mention: graph.StreamRef) -> CompiledStep:
    target = mention.target
    if isinstance(target, graph.Channel):
        cx.value_readers[target].add(mention)
        _hold(cx, mention, target, target.body)
        return lambda frame: frame[target].read_value()
    fetch = _FETCHES[type(target)](cx, mention, target)

    def read(frame: Frame) -> Waiting[Value]:
        batch = yield from fetch(frame)
        return batch[0] if batch else None

    return read


def _hold(cx: Context, mention: graph.StreamRef, key: object, home: graph.Body) -> bool:
    return cx.schedule_release((key, mention), mention.root.step or mention.root, home)


def _variable(cx: Context, mention: graph.StreamRef, variable: graph.Variable) -> _Fetch:
    def fetch(frame: Frame) -> Waiting[Batch]:
        yield from ()
        batch: Batch = frame[variable]
        return batch

    return fetch


def _header(cx: Context, mention: graph.StreamRef, header: graph.Header) -> _Fetch:
    name, default = header.header_name.lower(), header.default

    def fetch(frame: Frame) -> Waiting[Batch | None]:
        yield from ()
        if (sent := frame.instance.activation.headers.get(name)) is not None:
            return Computed([text(sent)])
        return Computed([snapshot(default.value)]) if default else None

    return fetch


def _let(cx: Context, mention: graph.StreamRef, value: graph.LetValue) -> _Fetch:
    root = value.root
    cx.readers[root].add(mention)
    _hold(cx, mention, root, root.body)

    def fetch(frame: Frame) -> Waiting[Batch | None]:
        batch: Batch | None = yield from frame[root].value_at(value.position)
        return part_for(value, batch) if batch and value.part else batch

    return fetch


def _status(cx: Context, mention: graph.StreamRef, status: graph.StatusOf) -> _Fetch:
    def fetch(frame: Frame) -> Waiting[Batch]:
        ended = yield from finished(frame, status.subject)
        return Computed([status_of(ended).to_record()])

    return fetch


def _winner(cx: Context, mention: graph.StreamRef, winner: graph.Winner) -> _Fetch:
    def fetch(frame: Frame) -> Waiting[Batch]:
        yield from finished(frame, winner.race)
        return Computed([frame[winner.race, "winner"]])

    return fetch


def _node_id(cx: Context, mention: graph.StreamRef, node_id: graph.NodeId) -> _Fetch:
    def fetch(frame: Frame) -> Waiting[Batch]:
        binding: ChannelBinding = frame[node_id.node]
        yield from binding.attached()
        return Computed([binding.id])

    return fetch


_FETCHES: dict[type, Callable[[Context, graph.StreamRef, Any], _Fetch]] = {
    graph.Variable: _variable,
    graph.Header: _header,
    graph.LetValue: _let,
    graph.StatusOf: _status,
    graph.Winner: _winner,
    graph.NodeId: _node_id,
}


def subject_in(frame: Frame, subject: graph.Step | graph.Channel) -> Waiting[Fiber | Channel]:
    found: Fiber | ChannelBinding = frame[subject]
    return found if isinstance(found, Fiber) else (yield from found.attached())


def has_finished(subject: Fiber | Channel) -> bool:
    return subject.done if isinstance(subject, Fiber) else subject.ended


def finished(frame: Frame, subject: graph.Step | graph.Channel) -> Waiting[Fiber | Channel]:
    found = yield from subject_in(frame, subject)
    while not has_finished(found):
        yield frame.scheduler.park(found)
    return found


def status_of(ended: Fiber | Channel) -> Status:
    """A step's status is what its `try` caught, since an uncaught failure stops the flow."""
    if isinstance(ended, Fiber):
        return ended.result or _OK
    return ended.failure.status if ended.failure else _OK
