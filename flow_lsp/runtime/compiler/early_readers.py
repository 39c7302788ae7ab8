"""Lets `write_file` learn that a program failed after a reader of its output had stopped.

`first 1`, `let` and a pass of a `for` finish while their source is open, so `completeness` has no
mark to pass on yet. Their destinations keep those sources in `Channel.cut_from`, for a later look.
"""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.execution.base_run import BaseRun
from flow_lsp.runtime.streams.channel import Channel

_MAX_WAIT_SECONDS = 2.0
"""The wait is bounded, since a server may run for ever, or wait for that very file."""
_POLL_SECONDS = 0.01


class ProgramFailure(str):
    """The reason for a mark, if the program failed by itself and was not stopped by the flow."""


@contextmanager
def program_running(run: BaseRun) -> Iterator[None]:
    run.running_programs = (run.running_programs or 0) + 1
    try:
        yield
    finally:
        run.running_programs -= 1


def channels_read(roots: Iterable[graph.Root]) -> list[graph.Channel]:
    """The channels that the roots name, directly or through a `let` or the variable of a `for`."""
    channels: dict[graph.Channel, None] = {}
    pending = list(roots)
    seen = set(pending)
    for root in pending:
        for target in (mention.target for mention in root.mentions):
            if isinstance(target, graph.Channel):
                channels[target] = None
            elif (source := _source_of(target)) and source not in seen:
                seen.add(source)
                pending.append(source)
    return list(channels)


def _source_of(name: graph.Stream) -> graph.Root | None:
    if isinstance(name, graph.Variable) and name.root:
        return name.root if isinstance(name.root.step, graph.ForLoop) else None
    return name.root if isinstance(name, graph.LetValue) else None


def keep_open_sources(
    frame: Frame, sources: list[graph.Channel], destinations: Iterable[graph.Channel]
) -> None:
    """As a step ends, note on its destinations which of its sources may still fail."""
    read = [channel for each in sources if (channel := frame[each].channel)]
    if cut := {each for each in (*read, *_cut_sources(read)) if _may_have_failed(each)}:
        for declared in destinations:
            if channel := frame[declared].channel:
                channel.cut_from = cut.union(filter(_may_have_failed, channel.cut_from))


async def late_failure(channel: Channel, run: BaseRun) -> str:
    """Why a program that an ended channel was cut from failed, or the empty text."""
    sources = _cut_sources([channel])
    # A loop over a program that goes on running waits in one pass, and not in each.
    awaited: set[Channel] = run.memo.setdefault(late_failure, set())
    for _ in range(int(_MAX_WAIT_SECONDS / _POLL_SECONDS)):
        if all(source.ended or source in awaited for source in sources):
            break
        is_last_look = not run.running_programs
        await asyncio.sleep(_POLL_SECONDS)  # After a program's end, its mark still has to travel.
        sources = _cut_sources([channel])
        if is_last_look:
            break
    else:
        awaited.update(source for source in sources if not source.ended)
    reasons = (source.incomplete() for source in sources)
    return next((reason for reason in reasons if isinstance(reason, ProgramFailure)), "")


def _may_have_failed(source: Channel) -> bool:
    return not source.ended or bool(source.cut_from or source.incomplete())


def _cut_sources(channels: list[Channel]) -> set[Channel]:
    found: set[Channel] = set()
    pending, seen = channels.copy(), set(channels)
    for channel in pending:
        found.update(channel.cut_from)
        for source in (*channel.cut_from, *channel.derived_from):
            if source not in seen:
                seen.add(source)
                pending.append(source)
    return found
