"""Tells a stream that is empty for want of one value from a stream that has no items.

An input that is left out or null must not empty a file, though a filter that kept nothing may.
So a pipe that writes nothing, because its one-value source has none, marks its destinations
`is_absent`. The mark counts only on a channel that stays empty.
"""

from collections.abc import Iterator

from msgspec import UNSET

from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.frames import Frame


def origins_of(stream: graph.Stream) -> Iterator[graph.Channel | graph.LetValue]:
    """The names whose values a stream passes on, without names that its expressions only read."""
    if isinstance(stream, graph.Pipeline | graph.Projection):
        yield from origins_of(stream.source)
    elif isinstance(stream, graph.Combination):
        for source in stream.sources:
            yield from origins_of(source)
    elif isinstance(stream, graph.StreamRef):
        yield from origins_of(stream.target)
    elif isinstance(stream, graph.Channel | graph.LetValue):
        yield stream


def is_absent(origin: graph.Channel | graph.LetValue, frame: Frame) -> bool:
    if isinstance(origin, graph.LetValue):
        return bool(frame[origin.root].lacks(origin.position))
    channel, port = frame[origin].channel, origin.port
    if not (channel and channel.ended) or (port and port.default is not UNSET):
        return False
    if port and not port.stream:
        return channel.is_empty or channel.last.batch[0] is None
    return bool(channel.is_absent and channel.is_empty)
