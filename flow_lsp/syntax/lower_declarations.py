"""Lowers flows and structs, with their ports, headers and fields."""

from typing import Any

from tree_sitter import Node

from flow_lsp.base.advice import Advice
from flow_lsp.base.diagnostic import Finding
from flow_lsp.base.wording import quoted
from flow_lsp.language.constants import Bounds
from flow_lsp.language.words import keyword_form
from flow_lsp.syntax import nodes
from flow_lsp.syntax.lower_expressions import constant, type_name
from flow_lsp.syntax.lower_statements import STATEMENTS, block
from flow_lsp.syntax.lowering import Lowering, lowers


def declaration(source: bytes, node: Node) -> nodes.Declaration:
    """Lower a child of the root."""
    start, end = node.byte_range
    cx = Lowering(source, start)
    text = source[start:end]
    if node.type not in ("flow", "struct"):
        mistake = cx.mistake(node, node).outside_declarations()
        return nodes.Declaration(0, len(text), text, diagnostics=(mistake,), broken=True)

    *heading, body_node = cx.parts(node)
    name = None
    if heading:
        name = cx.dotted_name(heading[0]) if node.type == "flow" else cx.name(heading[0])
    cx.settle(start, body_node.start_byte)
    body = block(cx, body_node)
    members: dict[type, list[Any]] = {kind: [] for kind in _DECLARING}
    statements: list[nodes.Statement] = []
    for member in body.statements:
        members.get(type(member), statements).append(member)
    lowered: nodes.Declaration
    if node.type == "flow":
        ports, headers, body.statements = members[nodes.Port], members[nodes.Header], statements
        lowered = nodes.Flow(0, len(text), text, name, ports=ports, headers=headers, body=body)
    else:
        fields = [member for member in statements if isinstance(member, nodes.Field)]
        lowered = nodes.Struct(0, len(text), text, name, fields=fields)
    descriptions = members[nodes.Describe]
    lowered.description = descriptions[-1].text if descriptions else ""
    lowered.diagnostics = tuple(cx.diagnostics)
    lowered.unparsed_words = frozenset(cx.unparsed_words)
    lowered.broken = cx.broken
    return lowered


_DECLARING = (nodes.Port, nodes.Header, nodes.Describe)


@lowers(STATEMENTS, "describe")
def _describe(cx: Lowering, node: Node) -> nodes.Statement:
    at = cx.span(node)
    return nodes.Describe(at.start, at.end, cx.string(cx.parts(node)[0]).text)


@lowers(STATEMENTS, "port")
def _port(cx: Lowering, node: Node) -> nodes.Statement:
    direction, name, type_node, *rest = cx.parts(node)
    keyword = cx.name(direction)
    type_ = type_name(cx, type_node)
    if type_ and not type_.quoted and keyword_form(type_.name.text) in ("stream", "required"):
        message = f"the type comes before {quoted(type_.name.text)}"
        hint = Advice(f"write it as `{cx.name(name).text}: TYPE {type_.name.text}`").respelling(
            r"@(stream|required) +([\w.\[\]]+)", r"\2 \1"
        )
        cx.report("flow.form.port-modifier-order", Finding(type_.name, message, hint))
        type_ = None
    end = node.end_byte - cx.base
    port = nodes.Port(keyword.start, end, cx.name(name), keyword.text.lower() == "in", type_)
    for part in rest:
        kind = part.type
        if kind == "stream":
            port.stream = True
        elif kind == "required":
            port.required = True
        elif kind == "default":
            _add_default(cx, port, cx.parts(part)[0], is_last=part == rest[-1])
        else:
            port.description = cx.string(part).text
    return port


def _add_default(cx: Lowering, port: nodes.Port, node: Node, *, is_last: bool) -> None:
    if is_last and node.type == "strings":
        # In `default "en" "The language."`, the second string is the description.
        node, *description = cx.parts(node)
        port.description = "".join(cx.string(part).text for part in description)
    port.default = constant(cx, node, "a default")


@lowers(STATEMENTS, "header")
def _header(cx: Lowering, node: Node) -> nodes.Statement:
    at = cx.span(node)
    first, *rest = cx.parts(node)
    name = cx.string(first)
    alias = nodes.Name(name.start, name.end, name.text.replace("-", "_").replace(".", "_"))
    header = nodes.Header(at.start, at.end, name, alias)
    for part in rest:
        if part.type == "default":
            header.default = constant(cx, cx.parts(part)[0], "a default")
        elif part.type == "description":
            header.description = cx.string(part).text
        else:
            header.alias = cx.name(part)
    return header


@lowers(STATEMENTS, "field")
def _field(cx: Lowering, node: Node) -> nodes.Statement:
    at = cx.span(node)
    name, type_node, *rest = cx.parts(node)
    field = nodes.Field(at.start, at.end, cx.name(name), type_name(cx, type_node), [])
    for part in rest:
        if part.type == "description":
            field.description = cx.string(part).text
        elif part.type == "range":
            _add_range(cx, field, part)
        else:
            _add_modifier(cx, field, part)
    return field


def _add_modifier(cx: Lowering, field: nodes.Field, node: Node) -> None:
    kind, word, parts = node.type, cx.first_token(node), cx.parts(node)
    field.modifiers.append(nodes.Name(word.start, word.end, kind.replace("_", " ")))
    if kind == "required":
        field.required = True
    elif kind == "unique":
        field.unique = True
    elif kind == "default":
        field.default = constant(cx, parts[0], "a default")
    elif kind == "matching":
        pattern = cx.string(parts[0])
        field.matching = nodes.Literal(pattern.start, pattern.end, pattern.text)
    elif choices := constant(cx, parts[0], "the list of choices"):
        at = cx.first_token(parts[0])
        if not isinstance(choices.value, list):
            hint = Advice('write it as `one of ["a", "b"]`').respelling(
                r'@("[^"]*"|[\d.]+)', r"[\1]"
            )
            finding = Finding(at, "`one of` takes a list", hint)
            cx.report("flow.form.one-of-not-a-list", finding)
        elif not choices.value and not cx.first_break:
            finding = Finding(at, "no value is one of an empty list", "list the choices")
            cx.report("flow.form.one-of-empty", finding)
        else:
            field.one_of = choices


def _add_range(cx: Lowering, field: nodes.Field, node: Node) -> None:
    bounds = cx.parts(node)
    if cx.first_break:
        return
    if not bounds:
        finding = Finding(cx.span(node), "this range has no bound", "write `1..5`, `1..` or `..5`")
        cx.report("flow.form.empty-range", finding)
    elif field.bounds is not None:
        message = f"{quoted(field.field_name.text)} already has a range"
        finding = Finding(cx.first_token(node), message, "give both bounds in one: `LOW..HIGH`")
        cx.report("flow.form.repeated-modifier", finding)
    else:
        ends = (node.child_by_field_name(end) for end in ("low", "high"))
        low, high = (cx.literal_number(end) if end else None for end in ends)
        field.bounds = Bounds(low.value if low else None, high.value if high else None)
