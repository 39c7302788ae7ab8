"""Resolves a name for what a statement does with it: reading, writing or waiting."""

from typing import TypeGuard

from flow_lsp.base.diagnostic import Finding, Label, label
from flow_lsp.base.span import Span
from flow_lsp.base.wording import listed, quoted
from flow_lsp.language.types import STATUS
from flow_lsp.language.words import DISCARD
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Symbol, SymbolKind
from flow_lsp.resolve.ports import has_input, port_of
from flow_lsp.resolve.scope import Scope
from flow_lsp.syntax import nodes

Steps = list[nodes.Name | nodes.Index]

READABLE = frozenset(SymbolKind) - {SymbolKind.OUTPUT, SymbolKind.NODE_MAP}
WRITABLE = frozenset({SymbolKind.OUTPUT, SymbolKind.NODE, SymbolKind.CALL})
AWAITABLE = WRITABLE | {SymbolKind.INPUT, SymbolKind.BARRIER}


def split_path(written: nodes.Expression) -> tuple[nodes.Expression, Steps]:
    return (written.base, written.steps) if type(written) is nodes.Path else (written, [])


def is_node(stream: object) -> TypeGuard[graph.Channel]:
    return isinstance(stream, graph.Channel) and stream.role is graph.Role.NODE


def _lookup(cx: Scope, name: nodes.Name, fitting: frozenset[SymbolKind]) -> Symbol | None:
    if name.text == DISCARD and cx.visible(DISCARD) is None:
        finding = Finding(name, "`_` holds nothing", "it can only follow the `->` of a pipe")
        cx.report("flow.name.discard-read", finding)
        return None
    return cx.find(name, fitting)


def mention(cx: Scope, at: Span, end: int, target: graph.Stream) -> graph.StreamRef:
    made = graph.StreamRef(at.start, end, target, cx.root, single=target.single)
    cx.root.mentions.append(made)
    if isinstance(target, graph.Named):
        target.readers.append(made)
        if isinstance(target, graph.Channel):
            _want(target, at.start)
    return made


def _want(subject: graph.Step | graph.Channel, offset: int) -> None:
    if type(subject) is graph.Channel or type(subject) is graph.CallStep:
        if offset < subject.first_use:
            subject.first_use = offset
        if type(subject) is graph.Channel and subject.call:
            _want(subject.call, offset)


def read(cx: Scope, name: nodes.Name, steps: Steps) -> tuple[graph.Stream, Steps]:
    """The stream that a name stands for, with any `.port` or `.id`, and the steps left over."""
    symbol = _lookup(cx, name, READABLE)
    target = symbol.target if symbol else None
    first = steps[0] if steps and isinstance(steps[0], nodes.Name) else None
    if type(target) is graph.CallStep:
        if first is None:
            _bare_call(cx, name, target, is_input=False)
        elif first.text == "status":
            return mention(cx, name, first.end, _status_of(target, name)), steps[1:]
        elif channel := port_of(cx, target, first, is_input=False):
            return mention(cx, name, first.end, channel), steps[1:]
    elif symbol and symbol.kind not in READABLE:
        hint = "write to a `node()`, and pipe that to the output and to other readers"
        message = f"{quoted(name.text)} is {symbol.kind.value}, which cannot be read"
        hint = hint if symbol.kind is SymbolKind.OUTPUT else ""
        related = (label(symbol, "declared here"),)
        cx.report("flow.name.not-a-stream", Finding(name, message, hint, related))
    elif isinstance(target, graph.Named):
        if first and first.text == "id" and is_node(target):
            target.lent = True
            node_id = graph.NodeId(name.start, first.end, target, single=True)
            return mention(cx, name, first.end, node_id), steps[1:]
        return mention(cx, name, name.end, target), steps
    elif isinstance(target, graph.Wait) and target.first:
        winner = graph.Winner(name.start, name.end, target, single=True)
        return mention(cx, name, name.end, winner), steps
    elif isinstance(target, graph.Step):
        return mention(cx, name, name.end, _status_of(target, name)), steps
    return graph.Stream(name.start, name.end), steps


def read_status(cx: Scope, written: nodes.Status) -> tuple[graph.Stream, Steps]:
    subject, rest = _subject(cx, written.subject, for_status=True)
    if subject is None:
        return graph.Stream(written.start, written.end), []
    end = written.end if not rest else max(written.start, rest[0].start - 1)
    return mention(cx, written, end, _status_of(subject, written)), rest


def _status_of(subject: graph.Step | graph.Channel, at: Span) -> graph.StatusOf:
    _observe(subject, at)
    return graph.StatusOf(at.start, at.end, subject, single=True)


def _observe(subject: graph.Step | graph.Channel, at: Span) -> None:
    _want(subject, at.start)
    call = subject.call if isinstance(subject, graph.Channel) else subject
    if isinstance(call, graph.CallStep):
        call.observed = True


def awaited(cx: Scope, written: nodes.Expression) -> graph.Awaited | None:
    """The subject of a `wait`."""
    subject, _ = _subject(cx, written, for_status=False)
    return await_subject(subject, written) if subject else None


def await_subject(subject: graph.Step | graph.Channel, at: Span) -> graph.Awaited:
    _observe(subject, at)
    return graph.Awaited(at.start, at.end, subject)


def awaited_names(cx: Scope, names: tuple[nodes.Name, ...]) -> list[graph.Awaited]:
    """The subjects of an `after`."""
    subjects = ((name, _with_status(cx, name, cx.find(name, AWAITABLE))) for name in names)
    return [await_subject(subject, name) for name, subject in subjects if subject]


def _subject(
    cx: Scope, written: nodes.Expression, *, for_status: bool
) -> tuple[graph.Step | graph.Channel | None, Steps]:
    name, steps = split_path(written)
    if not isinstance(name, nodes.Name):
        if not isinstance(name, nodes.Missing):
            finding = Finding(
                written, "this has no status", "name a call, a step, a port or a node"
            )
            cx.report("flow.name.no-status", finding)
        return None, []
    subject = _with_status(cx, name, _lookup(cx, name, AWAITABLE))
    first = steps[0] if steps else None
    if isinstance(subject, graph.CallStep) and isinstance(first, nodes.Name):
        if first.text == "status":
            return subject, steps[1:]
        if not (for_status and first.text in STATUS.fields):
            return port_of(cx, subject, first, is_input=has_input(subject, first.text)), steps[1:]
    return subject, steps


def _with_status(
    cx: Scope, name: nodes.Name, symbol: Symbol | None
) -> graph.Step | graph.Channel | None:
    if symbol is None:
        return None
    if isinstance(symbol.target, graph.Step | graph.Channel):
        return symbol.target
    message = f"{quoted(name.text)} is {symbol.kind.value}, which has no status"
    hint = "only a call, a named step, a port or a node finishes"
    cx.report("flow.name.no-status", Finding(name, message, hint, (label(symbol, "named here"),)))
    return None


def write(
    cx: Scope, written: nodes.Expression, how: graph.Writing, step: graph.Step | None
) -> graph.Write | None:
    """Resolve a target and record that it is written. None for `_`, or for a wrong one."""
    is_discard = isinstance(written, nodes.Name) and written.text == DISCARD
    if is_discard and how is graph.Writing.PIPE:
        return None
    channel = destination(cx, written)
    if channel is None:
        cx.flow.lost_writes = True
        return None
    return add_write(cx, written, channel, how, step)


def add_write(
    cx: Scope, at: Span, channel: graph.Channel, how: graph.Writing, step: graph.Step | None
) -> graph.Write:
    writer, body = step, cx.body
    while body is not channel.body and body.owner:
        writer, body = body.owner, body.owner.body
    made = graph.Write(at.start, at.end, how, channel, cx.body, step, writer)
    channel.writes.append(made)
    return made


def destination(cx: Scope, written: nodes.Expression) -> graph.Channel | None:
    name, steps = split_path(written)
    message, hint = "this cannot be written", "write to an output, a node or `call.port`"
    related: tuple[Label, ...] = ()
    if type(name) is nodes.Missing:
        return None
    if isinstance(name, nodes.Name):
        symbol = _lookup(cx, name, WRITABLE)
        if symbol is None:
            return None
        target = symbol.target
        if isinstance(target, graph.Channel) and symbol.kind in WRITABLE and not steps:
            return target
        if isinstance(target, graph.CallStep) and not steps:
            _bare_call(cx, name, target, is_input=True)
            return None
        if (
            isinstance(target, graph.CallStep)
            and len(steps) == 1
            and isinstance(steps[0], nodes.Name)
        ):
            return port_of(cx, target, steps[0], is_input=True)
        if symbol.kind in WRITABLE:
            message, hint = "a field cannot be written by itself", "write a whole object"
        else:
            message = f"{quoted(name.text)} is {symbol.kind.value}, which cannot be written"
            related = (label(symbol, "declared here"),)
    cx.report("flow.name.not-writable", Finding(written, message, hint, related))
    return None


def _bare_call(cx: Scope, name: nodes.Name, call: graph.CallStep, *, is_input: bool) -> None:
    side, signature = "input" if is_input else "output", call.signature
    ports = (signature.inputs if is_input else signature.outputs) if signature else {}
    choices = listed((f"{name.text}.{port}" for port in ports), "or") or f"`{name.text}.PORT`"
    message = f"{quoted(name.text)} is a call, not a stream"
    finding = Finding(name, message, f"name an {side}: {choices}")
    cx.report("flow.name.call-as-stream", finding)
