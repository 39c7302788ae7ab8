"""Passes `Channel.incomplete` on from the streams that a step reads to those that it writes.

What a statement reads is known when it is compiled. So the mark is looked up once, as the step
ends and before its destinations close, and costs nothing for each value.
"""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from flow_lsp.resolve import graph
from flow_lsp.runtime.compiler.frames import Frame

Lookup: TypeAlias = Callable[[Frame], str]
"""Gives the reason why something that a statement reads is incomplete, or the empty text."""

INCOMPLETE = "incomplete"
"""Part of a frame's key for why a `repeat`, or an action used as a function, is incomplete."""


def compile_lookup(roots: Iterable[graph.Root]) -> Lookup:
    bindings: dict[graph.Channel | graph.Root, None] = {}
    repeats: set[graph.Step | None] = set()
    own = list(roots)
    pending, seen = own.copy(), set(own)
    for root in pending:
        for target in (mention.target for mention in root.mentions):
            if isinstance(target, graph.Channel):
                bindings[target] = None
            elif isinstance(target, graph.LetValue):
                bindings[target.root] = None
            elif isinstance(target, graph.Variable) and target.root:
                if not isinstance(target.root.step, graph.ForLoop):
                    repeats.add(target.root.body.loop)
                elif target.root not in seen:
                    seen.add(target.root)
                    pending.append(target.root)
    uses = [(root, INCOMPLETE) for root in own]

    def lookup(frame: Frame) -> Any:
        for key in bindings:
            if reason := frame[key].incomplete():
                return reason
        for loop in repeats:
            if reason := frame[loop, INCOMPLETE]:
                return reason
        for use in uses:
            if use in frame:
                return frame[use]
        return ""

    return lookup


def mark_destinations(frame: Frame, destinations: Iterable[graph.Channel], reason: str) -> None:
    for declared in destinations:
        if channel := frame[declared].channel:
            channel.mark_incomplete(reason)
