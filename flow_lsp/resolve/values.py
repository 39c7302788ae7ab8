"""Resolves the statements that name or pass over values: `let`, `advance` and `skip`."""

from flow_lsp.base.diagnostic import Finding, label
from flow_lsp.base.wording import quoted
from flow_lsp.resolve import graph, references, sources
from flow_lsp.resolve.checked import SymbolKind
from flow_lsp.resolve.conditions import place_of
from flow_lsp.resolve.scope import Scope
from flow_lsp.syntax import nodes


def part_named(cx: Scope, name: nodes.Name, position: int) -> tuple[int, graph.Access]:
    """The position and field that one name of a destructuring takes."""
    access = graph.Access(name.start, name.end, graph.Constant(name.start, name.end, position))
    cx.flow.accesses.append(access)
    return position, access


def let(cx: Scope, written: nodes.Let) -> None:
    stream = sources.source(cx, written.source, None)
    root, values = cx.root, []
    for position, name in enumerate(written.names):
        value = graph.LetValue(name.start, name.end, name.text, cx.body, root=root, single=True)
        value.part = part_named(cx, name, position) if len(written.names) > 1 else None
        values.append(value)
        cx.bind(name, SymbolKind.VALUE, value, written.end)
    root.names = list(values)
    if len(values) == 1 and stream.single and (place := place_of(stream)):
        values[0].alias = place.subject, place.path


def advance(cx: Scope, written: nodes.Advance) -> None:
    name = written.value
    symbol = cx.find(name, {SymbolKind.VALUE})
    if symbol is None:
        return
    earlier, related = symbol.target, (label(symbol, "named here"),)
    if not isinstance(earlier, graph.LetValue) or earlier.part:
        what = "one part of a value" if symbol.kind is SymbolKind.VALUE else symbol.kind.value
        message = f"{quoted(name.text)} is {what}, which cannot be advanced"
        finding = Finding(name, message, "only `let NAME = STREAM` can be", related)
        cx.report("flow.name.not-advanceable", finding)
        return
    if earlier.body.loop is not cx.body.loop:
        message = (
            f"{quoted(name.text)} is named outside this loop, so every pass would see the same"
        )
        finding = Finding(name, message, "loop over `zip(...)` of both streams instead", related)
        cx.report("flow.form.advance-in-loop", finding)
    root = earlier.root
    value = graph.LetValue(
        name.start,
        name.end,
        name.text,
        cx.body,
        root=root,
        position=earlier.position + 1,
        single=True,
    )
    assert isinstance(root.names, list)
    root.names.append(value)
    cx.declare(name, SymbolKind.VALUE, value, written.end).advanced_from = symbol


def counted_skip(cx: Scope, written: nodes.CountedSkip) -> None:
    references.awaited_names(cx, written.after)
    count, reported = written.count, len(cx.flow.diagnostics)
    stream = _skipped(cx, written.target)
    target = stream.target if isinstance(stream, graph.StreamRef) else None
    codes = [found.code for found in cx.flow.diagnostics[reported:]]
    if isinstance(target, graph.Channel):
        target.skipped += max(0, graph.whole(count.value))
    elif (type(stream) is not graph.Stream or codes) and "flow.name.unknown-port" not in codes:
        message = "a counted `skip` needs an input, a node or an output of a call"
        hint = f"for anything else, write `| drop {count.value}` where it is read"
        at = cx.flow.token_at(written.start)
        cx.report("flow.sequence.skip-count-target", Finding(at, message, hint))
    if isinstance(count.value, float) or count.value < 1:
        finding = Finding(count, "the count of `skip` must be a whole number, at least 1")
        cx.report("flow.form.count-not-positive", finding)


def skip(cx: Scope, written: nodes.Skip) -> None:
    references.awaited_names(cx, written.after)
    for target in written.targets:
        symbol = cx.visible(target.text) if isinstance(target, nodes.Name) else None
        if symbol and symbol.kind is SymbolKind.CALL and isinstance(target, nodes.Name):
            symbol.uses.append(target)
        else:
            _skipped(cx, target)


def _skipped(cx: Scope, target: nodes.Expression) -> graph.Stream:
    stream = sources.source(cx, target, None)
    cx.root.idle = True
    return stream
