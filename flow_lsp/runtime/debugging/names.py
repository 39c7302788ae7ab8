"""What the names of a flow stand for at a stop. Looking reads no stream and starts nothing."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TypeAlias

from msgspec import UNSET

from flow_lsp.base.status import Status, StatusException
from flow_lsp.language.constants import Value
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.runtime.compiler.expressions import ACCUMULATOR
from flow_lsp.runtime.compiler.frames import Frame
from flow_lsp.runtime.compiler.lets import part_for
from flow_lsp.runtime.compiler.names import status_of
from flow_lsp.runtime.compiler.stages.evaluation import SLOTS
from flow_lsp.runtime.debugging.histories import History
from flow_lsp.runtime.debugging.points import Part, span_of
from flow_lsp.runtime.values.casts import compile_cast
from flow_lsp.runtime.values.conversions import text
from flow_lsp.runtime.values.copies import snapshot

Target: TypeAlias = graph.Named | graph.Step
"""What a name stands for. A step stands for its status."""

HISTORY = "history"
"""Part of a frame's key: for a channel's `History`, or for the values that a `let` has read."""


def names_at(flow: Flow, part: Part) -> dict[str, Target]:
    """The names in scope at a part, with `call.port` for each port of a call.

    All statements of a body run at once, so a name that is declared further down is there too.
    """
    at = span_of(part).start
    symbols = [s for s in flow.symbols if isinstance(s.target, graph.Named | graph.Step)]
    visible = [each for each in symbols if each.visible_from <= at <= each.visible_to]
    later = [s for s in symbols if s.visible_from > at and _is_around(s.target, at)]
    names: dict[str, Target] = {}
    for symbol in (*visible, *later):
        if symbol.visible_from <= at or symbol.name not in names:
            names.update(_spellings(symbol.name, symbol.target))
    if isinstance(part, graph.Stage) and part.accumulator:
        names[part.accumulator.name] = part.accumulator
    return names


def _is_around(target: object, at: int) -> bool:
    if isinstance(target, graph.Variable) or not isinstance(target, graph.Named | graph.Step):
        return False
    return target.body.owner is None or target.body.start <= at < target.body.end


def _spellings(name: str, target: object) -> Iterator[tuple[str, Target]]:
    if isinstance(target, graph.CallStep):
        for port, channel in (*target.inputs.items(), *target.outputs.items()):
            yield f"{name}.{port}", channel
        yield f"{name}.status", target
    elif isinstance(target, graph.Named | graph.Step):
        yield name, target


def history_of(frame: Frame, channel: graph.Channel) -> History | None:
    """None for a node that has not been attached yet."""
    history: History | None = _find(frame, (channel, HISTORY))
    if history is None and (binding := _find(frame, channel)) and binding.channel:
        return History(binding.channel)
    return history


def values_of(frame: Frame, channel: graph.Channel, history: History) -> list[Value]:
    """A channel's kept values, or the default of an input that got none."""
    values, port = history.last_values, channel.port
    is_left_out = history.channel.ended and all(value is None for value in values)
    if is_left_out and channel.role is graph.Role.INPUT and port and port.default is not UNSET:
        with suppress(StatusException):
            return [compile_cast(port.type, frame.instance.run.types.get)(snapshot(port.default))]
    return values


def value_of(frame: Frame, target: Target) -> Value:
    """The value of anything but a channel. It is `UNSET` until the run has worked it out."""
    if isinstance(target, graph.Header):
        sent = frame.instance.activation.headers.get(target.header_name.lower())
        return text(sent) if sent is not None else target.default and target.default.value
    if slots := _find(frame, (target, SLOTS)):
        return slots[ACCUMULATOR]
    if isinstance(target, graph.LetValue):
        values = (_find(frame, (target.root, HISTORY)) or [])[target.position :]
        return part_for(target, values[:1])[0] if values else UNSET
    if (found := _find(frame, target)) is None:
        return UNSET
    if isinstance(target, graph.Step):
        if isinstance(target, graph.Wait) and target.first:
            return UNSET if (winner := _find(frame, (target, "winner"))) is None else winner
        status: Status | None = status_of(found) if found.done else None
        return status.to_record() if status else UNSET
    return found[0]


def _find(frame: Frame, key: object) -> Value:
    try:
        return frame[key]
    except KeyError:
        return None
