"""Compiles a source: a name, an expression, `zip`, `interleave` or a pipeline."""

from collections import deque
from collections.abc import Callable
from typing import Any

from flow_lsp.language.constants import Value
from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler import names
from flow_lsp.runtime.compiler.context import Context
from flow_lsp.runtime.compiler.expressions import Expression, compile_value
from flow_lsp.runtime.compiler.frames import Frame, StreamFactory
from flow_lsp.runtime.compiler.observing import StageProbe, observers_of
from flow_lsp.runtime.compiler.reading import relayed
from flow_lsp.runtime.compiler.stages.evaluation import Stage
from flow_lsp.runtime.compiler.stages.pipeline import compile_stages
from flow_lsp.runtime.compiler.terms import current
from flow_lsp.runtime.streams.batches import Computed, Stream

# Each stream calls the one before it, so a long chain is split among fibers to bound the stack.
_STAGES_PER_FIBER = 16
_NESTING_PER_FIBER = 4


def compile_stream(cx: Context, stream: graph.Stream) -> StreamFactory:
    if isinstance(stream, graph.StreamRef):
        named = names.compile_source(cx, stream)
        return cx.hooks.source(stream, named) if cx.hooks else named
    cx.nesting += 1
    factory = _SOURCES[type(stream)](cx, stream)
    cx.nesting -= 1
    return relayed(factory) if (cx.nesting + 1) % _NESTING_PER_FIBER == 0 else factory


def _empty(cx: Context, stream: graph.Stream) -> StreamFactory:
    def nothing(frame: Frame) -> Stream:
        yield from ()

    return nothing


def _computed(cx: Context, computed: graph.Computed) -> StreamFactory:
    evaluate = compile_value(cx, computed)

    def one_value(frame: Frame) -> Stream:
        yield Computed([(yield from evaluate(frame))])

    return one_value


def _projection(cx: Context, projection: graph.Projection) -> StreamFactory:
    source, expression = cx.stream(projection.source), Expression(cx, projection)
    take_part = expression.terms.path(current, projection.path)

    def parts(frame: Frame) -> Stream:
        for batch in source(frame):
            yield batch and Computed([take_part(value, []) for value in batch])

    return parts


def _pipeline(cx: Context, pipeline: graph.Pipeline) -> StreamFactory:
    factory = cx.stream(pipeline.source)
    stages = compile_stages(cx, pipeline.stages)
    for start in range(0, len(stages), _STAGES_PER_FIBER):
        source = relayed(factory) if start else factory
        factory = _chained(source, stages[start : start + _STAGES_PER_FIBER])
    return factory


def _chained(source: StreamFactory, stages: list[tuple[Stage, StageProbe]]) -> StreamFactory:
    def open_chain(frame: Frame) -> Stream:
        stream = source(frame)
        observers = observers_of(frame) if frame.instance.run.watchers else None
        for stage, probe in stages:
            stream = stage(frame, stream)
            if observers:
                stream = probe.counted(frame, stream, observers)
        return stream

    return open_chain


def _combination(cx: Context, combination: graph.Combination) -> StreamFactory:
    sources = [cx.stream(source) for source in combination.sources]
    combine = _zipped if combination.zipped else _interleaved
    return lambda frame: combine([source(frame) for source in sources])


def _interleaved(streams: list[Stream]) -> Stream:
    while streams:
        still_open, is_waiting = [], True
        for stream in streams:
            try:
                batch = next(stream)
            except StopIteration:
                continue
            still_open.append(stream)
            if batch:
                is_waiting = False
                yield batch
        streams = still_open
        if streams and is_waiting:
            yield None


def _zipped(streams: list[Stream]) -> Stream:
    queues: list[deque[Value]] = [deque() for _ in streams]
    unfinished = dict(enumerate(streams))
    while True:
        for position, stream in list(unfinished.items()):
            if not queues[position]:
                try:
                    batch = next(stream)
                    queues[position].extend(batch or ())
                except StopIteration:
                    del unfinished[position]
        if unfinished:
            rounds = min(len(queues[position]) for position in unfinished)
        elif not (rounds := max(map(len, queues), default=0)):
            return
        batch = Computed([q.popleft() if q else None for q in queues] for _ in range(rounds))
        yield batch or None


_SOURCES: dict[type, Callable[[Context, Any], StreamFactory]] = {
    graph.Stream: _empty,
    graph.Computed: _computed,
    graph.Projection: _projection,
    graph.Pipeline: _pipeline,
    graph.Combination: _combination,
}
