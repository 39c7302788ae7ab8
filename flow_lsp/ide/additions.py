"""Fixes that add what a flow lacks: arguments, a port, or a comment that ignores a finding."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from itertools import pairwise

from flow_lsp.base.diagnostic import Edit, Fix
from flow_lsp.base.wording import listed, quoted
from flow_lsp.ide.files import Cursor
from flow_lsp.ide.lines import indentation, line_end, line_start
from flow_lsp.ide.trees import path_to
from flow_lsp.language.fitting import fits
from flow_lsp.language.types import Kind, Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.references import READABLE
from flow_lsp.schema.signature import PortSignature
from flow_lsp.syntax.tokens import next_token

INDENT = "  "

_EMPTY_VALUES = {
    Kind.STRING: '""',
    Kind.INTEGER: "0",
    Kind.NUMBER: "0",
    Kind.BOOL: "false",
    Kind.DURATION: "0s",
    Kind.TIME: "now()",
    Kind.LIST: "[]",
}
_OPEN_DIRECTIVE = rb"[ \t]*+#[ \t]*+flow:[ \t]*+%b[ \t]*+\[[^]\n]++(?=])"


def declarable(type_: Type) -> str:
    """The nearest type that a port can be declared with."""
    if type_.tag or type_.is_struct:
        return str(type_)
    if type_.kind is Kind.LIST:
        item = declarable(type_.element)
        return "list" if item == "any" else f"{item}[]"
    return "any" if type_.kind in (Kind.NULL, Kind.NUMERIC) else str(type_.kind.value)


def mending(cursor: Cursor, code: str) -> Iterator[Fix]:
    """For the finding of this code that starts at the cursor."""
    base, flow = cursor.document.declaration_at(cursor.offset) or (0, None)
    if not isinstance(flow, Flow):
        return
    at = cursor.offset - base
    if code == "flow.sequence.missing-input":
        for call in flow.calls:
            if call.action.start == at:
                yield from _arguments(base, flow, call)
    elif code == "flow.name.unknown":
        yield from _port(cursor, base, flow)


def _arguments(base: int, flow: Flow, call: graph.Call) -> Iterator[Fix]:
    ports = call.signature.inputs.values() if call.signature else ()
    missing = [port for port in ports if port.required and port.name not in call.inputs]
    if not (missing and call.argument_list):
        return
    text = ", ".join(f"{port.name}: {_value_for(port, flow, call)}" for port in missing)
    at = call.argument_list.start + 1
    if call.arguments:
        at, text = call.arguments[-1][1].end, f", {text}"
    title = f"Add the missing argument{'s' * (len(missing) > 1)} {listed(p.name for p in missing)}"
    yield Fix(title, (Edit(base + at, base + at, text),))


def _value_for(port: PortSignature, flow: Flow, call: graph.Call) -> str:
    """A name in sight that is spelt and typed like the port, or else an empty value."""
    for symbol in flow.symbols:
        in_sight = symbol.visible_from <= call.start <= symbol.visible_to
        is_like = symbol.name == port.name and symbol.kind in READABLE and in_sight
        if (
            is_like
            and isinstance(symbol.target, graph.Named)
            and fits(symbol.target.type, port.type)
        ):
            return symbol.name
    return _EMPTY_VALUES.get(port.type.kind, "null")


def _port(cursor: Cursor, base: int, flow: Flow) -> Iterator[Fix]:
    document, at = cursor.document, cursor.offset - base
    assert document.root
    word, parent = path_to(document.root, cursor.offset, cursor.offset + 1)[:2]
    name = (word.text or b"").decode()
    if any(symbol.name == name for symbol in flow.symbols):
        return
    if parent.type == "destinations":
        pipes = (step for step in reversed(flow.steps) if isinstance(step, graph.Pipe))
        if pipe := next((each for each in pipes if each.start <= at < each.end), None):
            is_one = pipe.source.count.is_one and pipe.body.loop is None
            line = f"out {name}: {declarable(pipe.source.type)}{'' if is_one else ' stream'}"
            yield Fix(f"Declare the output {quoted(name)}", (_member(base, flow, line, False),))
    elif parent.type == "into":
        line = f"out {name}: object stream"
        yield Fix(f"Declare the output {quoted(name)}", (_member(base, flow, line, False),))
    elif parent.type not in ("after", "wait", "several", "cancel", "advance", "drain", "abort"):
        line = f"in  {name}: any{' stream' * (parent.type == 'pipeline')}"
        yield Fix(f"Declare the input {quoted(name)}", (_member(base, flow, line, True),))


def _member(base: int, flow: Flow, line: str, is_input: bool) -> Edit:
    """Below the last port of its side, or else where the ports of that side would be."""
    text, ports = flow.syntax.text, flow.syntax.ports
    above = [port for port in ports if port.is_input is is_input] or ([] if is_input else ports)
    if above:
        anchor, margin = above[-1].end, indentation(text, above[-1].start)
    else:
        first = next(iter(ports or flow.syntax.body.statements), flow.syntax.body)
        if first.start > line_end(text, flow.body.start):
            at = base + line_start(text, first.start)
            return Edit(at, at, f"{indentation(text, first.start)}{line}\n")
        return Edit(base + first.start, base + first.start, f"\n{INDENT}{line}\n{INDENT}")
    following = next_token(text, anchor)
    at = base + (anchor if following.start < following.end else line_end(text, anchor))
    return Edit(at, at, f"\n{margin or INDENT}{line}")


def ignoring(cursor: Cursor, code: str) -> Iterator[Fix]:
    """A comment above the statement, and one at the top of the document."""
    document, short = cursor.document, code.removeprefix("flow.")
    text = document.text
    path = path_to(document.root, cursor.offset, cursor.offset + 1) if document.root else []
    holders = pairwise(path)
    statement = next((n for n, up in holders if up.type in ("block", "source_file")), None)
    if statement and statement.is_named:
        start = line_start(text, statement.start_byte)
        edit = _directive(text, line_start(text, max(start - 1, 0)), start, "ignore", short)
        yield Fix(f"Ignore `{short}` here", (edit,))
    top = text.find(b"\n") + 1 if text.startswith(b"#!") else 0
    yield Fix(
        f"Ignore `{short}` in this document", (_directive(text, top, top, "ignore-file", short),)
    )


def _directive(text: bytes, existing: int, new: int, word: str, code: str) -> Edit:
    """Add to the directive on the line at `existing`, or else make a line for one at `new`."""
    if text.startswith(BOM_UTF8):
        existing, new = max(existing, len(BOM_UTF8)), max(new, len(BOM_UTF8))
    if match := re.compile(_OPEN_DIRECTIVE % word.encode()).match(text, existing):
        return Edit(match.end(), match.end(), f", {code}")
    return Edit(new, new, f"{indentation(text, new)}# flow: {word}[{code}]\n")
