"""Fixes that add what is lacking: arguments, fields, a port or a whole flow."""

from collections.abc import Iterable, Iterator

from tree_sitter import Node

from flow_lsp.base.diagnostic import Edit, Fix
from flow_lsp.base.lines import indentation, line_start
from flow_lsp.base.span import Span
from flow_lsp.base.wording import listed, quoted
from flow_lsp.ide.expected_types import ExpectedTypes, expected_type_at
from flow_lsp.ide.files import Cursor, FlowDocument
from flow_lsp.ide.help import spelt_action
from flow_lsp.ide.navigation import definition
from flow_lsp.ide.occurrences import found_at
from flow_lsp.ide.text_edits import INDENT, past_comment
from flow_lsp.ide.trees import path_to, text_of
from flow_lsp.ide.workspace import Workspace
from flow_lsp.ide.written_types import declarable
from flow_lsp.language.fitting import fits
from flow_lsp.language.spelling import spelt_key
from flow_lsp.language.types import Type
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.resolve.references import READABLE
from flow_lsp.rules.null_findings import stand_in
from flow_lsp.rules.terms import terms_of
from flow_lsp.schema.environment import Environment
from flow_lsp.syntax.tokens import next_token


def fixes_for(
    workspace: Workspace, cursor: Cursor, code: str
) -> Iterator[tuple[FlowDocument, Fix]]:
    """The fixes for the finding with this code at the cursor, each with the document to edit."""
    document = cursor.document
    base, flow = document.flow_at(cursor.offset)
    if flow is None:
        return
    at = cursor.offset - base
    call = next((each for each in flow.calls if each.action.start == at), None)
    fixes: Iterable[Fix] = ()
    if code == "flow.sequence.missing-input" and call:
        fixes = _arguments(base, flow, call)
    elif code == "flow.name.unknown-action" and call:
        fixes = [_new_flow(document, base, flow, call)]
    elif code == "flow.form.missing-field":
        fixes = _fields(base, flow, at)
    elif code == "flow.name.unknown":
        fixes = _port(cursor, base, flow)
    elif code == "flow.name.unknown-port":
        yield from _port_of_callee(workspace, cursor, base, flow)
    yield from ((document, fix) for fix in fixes)


def _fields(base: int, flow: Flow, at: int) -> Iterator[Fix]:
    for term in terms_of(flow):
        if isinstance(term, graph.ObjectOf) and term.start == at:
            given = {key.text for key, _ in term.entries if key}
            record = ExpectedTypes(flow).meant_as(term.type)
            fields, missing = record.fields, record.missing_fields(given)
            pairs = (f"{spelt_key(k)}: {_value_for(k, fields[k].type, flow, at)}" for k in missing)
            last = term.entries[-1][1] if term.entries else None
            if missing:
                title = f"Add the missing field{'s' * (len(missing) > 1)} {listed(missing)}"
                yield Fix(title, (_appended(base, flow, term, last, pairs),))


def _appended(base: int, flow: Flow, brackets: Span, last: Span | None, new: Iterable[str]) -> Edit:
    """The edit that adds items after the `last` one between brackets.

    The span of `last` leaves out its own parentheses, so those are skipped.
    """
    at = brackets.start + 1 if last is None else last.end
    while True:
        token = next_token(flow.syntax.text, at, across_lines=True)
        if token.end >= brackets.end or flow.text_of(token) != ")":
            return Edit(base + at, base + at, ", " * bool(last) + ", ".join(new))
        at = token.end


def _arguments(base: int, flow: Flow, call: graph.CallStep) -> Iterator[Fix]:
    ports = call.signature.inputs.values() if call.signature else ()
    missing = [port for port in ports if port.required and port.name not in call.inputs]
    if not (missing and call.argument_list):
        return
    pairs = (f"{p.name}: {_value_for(p.name, p.type, flow, call.start)}" for p in missing)
    last = call.arguments[-1][1] if call.arguments else None
    title = f"Add the missing argument{'s' * (len(missing) > 1)} {listed(p.name for p in missing)}"
    yield Fix(title, (_appended(base, flow, call.argument_list, last, pairs),))


def _value_for(name: str, type_: Type, flow: Flow, at: int) -> str:
    """A name in scope that is spelt and typed like the missing one, or else an empty value."""
    for symbol in flow.symbols:
        is_like = symbol.name == name and symbol.kind in READABLE and symbol.is_visible_at(at)
        if is_like and isinstance(symbol.target, graph.Named) and fits(symbol.target.type, type_):
            return symbol.name
    return stand_in(type_) or "{}"


def _pipe_at(flow: Flow, at: int) -> graph.Pipe | None:
    pipes = (step for step in reversed(flow.steps) if isinstance(step, graph.Pipe))
    return next((each for each in pipes if each.start <= at < each.end), None)


def _carried(pipe: graph.Pipe | None, env: Environment, *, in_loop: bool = False) -> str:
    """The type of a port that takes what a pipe writes."""
    if pipe is None:
        return "any"
    is_one = pipe.source.count.is_one and not (in_loop and pipe.body.loop)
    return f"{declarable(pipe.source.type, env)}{'' if is_one else ' stream'}"


def _wanted(flow: Flow, reading: Span, env: Environment) -> str:
    """The type of an output that is read here: that of the port it is written to, if any."""
    pipe = _pipe_at(flow, reading.start)
    text = flow.syntax.text
    is_direct = text.startswith(b"->", next_token(text, reading.end).start)
    port = pipe.writes[0].channel.port if pipe and pipe.writes and is_direct else None
    return f"{declarable(port.type, env)}{' stream' * port.stream}" if port else "any stream"


def _new_flow(document: FlowDocument, base: int, flow: Flow, call: graph.CallStep) -> Fix:
    ports = [
        f"in  {name}: {_carried(_pipe_at(flow, channel.named_at[0].start), document.env)}"
        for name, channel in call.inputs.items()
    ]
    ports += [
        f"out {name}: {_wanted(flow, c.named_at[0], document.env)}"
        for name, c in call.outputs.items()
    ]
    name, body = call.action.text, "".join(f"{INDENT}{port}\n" for port in ports)
    at = past_comment(document.text, base + flow.syntax.end)
    text = f"\n\nflow {spelt_action(name)} {{\n{body}}}"
    return Fix(f"Create the flow {quoted(name)}", (Edit(at, at, text),))


def _port_of_callee(
    workspace: Workspace, cursor: Cursor, base: int, flow: Flow
) -> Iterator[tuple[FlowDocument, Fix]]:
    document, at = cursor.document, cursor.offset - base
    assert document.root
    word, *around = path_to(document.root, cursor.offset, cursor.offset + 1)
    kinds, name = [node.type for node in around], text_of(word)
    if kinds[:1] == ["argument"]:
        call = next((c for c in flow.calls if c.start == around[2].start_byte - base), None)
    elif kinds[:2] == ["member", "path"]:
        owner = found_at(Cursor(document, around[1].start_byte))
        call = getattr(owner and owner.occurrence.subject, "target", None)
    else:
        return
    if not (isinstance(call, graph.CallStep) and call.signature):
        return
    if name in call.signature.inputs or name in call.signature.outputs:
        return
    is_input = kinds[0] == "argument" or kinds[2] == "destinations"
    if is_input:
        line = f"in  {name}: {_carried(_pipe_at(flow, at), document.env)}"
    else:
        line = f"out {name}: {_wanted(flow, Span(at, word.end_byte - base), document.env)}"
    for place in definition(workspace, Cursor(document, base + call.action.start))[:1]:
        heading = place.file.cursor(place.start)
        start, callee = heading.document.flow_at(heading.offset) if heading else (0, None)
        if heading and callee:
            side = "input" if is_input else "output"
            title = f"Declare the {side} {quoted(name)} in {quoted(callee.name)}"
            yield (
                heading.document,
                Fix(title, (_member(heading.document, start, callee, line, is_input),)),
            )


def _port(cursor: Cursor, base: int, flow: Flow) -> Iterator[Fix]:
    document, at = cursor.document, cursor.offset - base
    assert document.root
    word, parent = path_to(document.root, cursor.offset, cursor.offset + 1)[:2]
    name = text_of(word)
    if any(symbol.name == name for symbol in flow.symbols):
        return
    if parent.type == "destinations":
        if pipe := _pipe_at(flow, at):
            line = f"out {name}: {_carried(pipe, document.env, in_loop=True)}"
            yield Fix(
                f"Declare the output {quoted(name)}", (_member(document, base, flow, line, False),)
            )
    elif parent.type == "into":
        line = f"out {name}: object stream"
        yield Fix(
            f"Declare the output {quoted(name)}", (_member(document, base, flow, line, False),)
        )
    elif parent.type not in ("after", "wait", "several", "cancel", "advance", "drain", "abort"):
        line = f"in  {name}: {_needed(flow, word, at, document.env)}"
        yield Fix(f"Declare the input {quoted(name)}", (_member(document, base, flow, line, True),))


def _needed(flow: Flow, word: Node, at: int, env: Environment) -> str:
    """The type of an input that is to be read at `word`."""
    for amount in flow.amounts:
        if amount.start == at:
            return "duration required" if amount.is_duration else "integer required"
    parent, pipe = word.parent, _pipe_at(flow, at)
    if parent is None or parent.type != "pipeline":
        is_whole = parent is not None and parent.type != "path"
        return declarable(expected_type_at(flow, at, env), env) if is_whole else "any"
    is_direct = pipe and pipe.source.start == at and parent.named_child_count == 1
    if pipe and is_direct and pipe.writes and (port := pipe.writes[0].channel.port):
        mode = " stream" if port.stream else " required" * port.required
        return declarable(port.type, env) + mode
    return "any stream"


def _with_comments(node: Node) -> Node:
    """The first of the comments directly above a node, which belong to it, or else the node."""
    while (above := node.prev_sibling) and above.type == "comment":
        is_trailing = above.prev_sibling and above.prev_sibling.end_point.row == above.end_point.row
        if is_trailing or above.end_point.row + 1 != node.start_point.row:
            break
        node = above
    return node


def _member(document: FlowDocument, base: int, flow: Flow, line: str, is_input: bool) -> Edit:
    """The edit that adds a port below the last of its direction, or where that would be."""
    text, ports = flow.syntax.text, flow.syntax.ports
    above = [port for port in ports if port.is_input is is_input] or ([] if is_input else ports)
    if above:
        anchor, margin = above[-1].end, indentation(text, above[-1].start)
    else:
        # A statement's own span leaves out the `NAME =` before it.
        block = document.node_of(flow)[1].child_by_field_name("body")
        children = block.named_children if block else ()
        members = [n for n in children if n.type not in ("describe", "comment", "unclosed_block")]
        first = next((n for n in members if n.type == "port"), None) or next(iter(members), None)
        at = _with_comments(first).start_byte - base if first else len(text) - text.endswith(b"}")
        start = line_start(text, at)
        if text[start:at].strip():
            return Edit(base + at, base + at, f"\n{INDENT}{line}\n{INDENT * bool(members)}")
        return Edit(base + start, base + start, f"{indentation(text, at) or INDENT}{line}\n")
    at = base + past_comment(text, anchor)
    return Edit(at, at, f"\n{margin or INDENT}{line}")
