"""Help on the arguments of the action, function or stage that the cursor is in."""

import re
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from flow_lsp.base.lines import line_end
from flow_lsp.ide.files import Cursor
from flow_lsp.ide.help import Help, record_help, spelt_action
from flow_lsp.ide.trees import path_to
from flow_lsp.language.functions import FUNCTIONS, Accepts, FunctionRow
from flow_lsp.language.stages import STAGES, StageRow, Takes
from flow_lsp.language.words import KEYWORDS, keyword_form
from flow_lsp.resolve.checked import Flow
from flow_lsp.schema.signature import Signature

TRIGGERS = ("(", ",", " ")
_PLACEHOLDER = re.compile(r'"?[A-Z]+"?')


class Parameter(NamedTuple):
    start: int
    end: int
    """In characters of the label."""
    help: Help


class SignatureHelp(NamedTuple):
    label: str
    help: Help
    parameters: list[Parameter]
    active: int | None


def usage_at(cursor: Cursor) -> SignatureHelp | None:
    document, offset = cursor
    last = offset - 1
    while last > 0 and document.text[last] in b" \t\r\n":
        last -= 1
    if document.root is None or last < 0:
        return None
    path = path_to(document.root, last, last + 1)
    for node, parent in pairwise(path):
        if node.type == "block":
            break
        if node.type == "stage" and (usage := _in_stage(cursor, node)):
            return usage
        if node.type == "arguments" and _is_between_parentheses(node, offset):
            return _in_call(cursor, node, parent)
        if node.type in ("function_call", "combination") and _is_between_parentheses(node, offset):
            return _in_function(cursor, node)
    return None


def _word(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def _is_between_parentheses(node: Node, offset: int) -> bool:
    opening = next(child for child in node.children if child.type == "(")
    closing = node.children[-1]
    return opening.end_byte <= offset and (closing.type != ")" or offset <= closing.start_byte)


def _position(node: Node, offset: int) -> int:
    return sum(child.type == "," and child.end_byte <= offset for child in node.children)


def _located(label: str, start: int, parts: list[tuple[str, Help]]) -> list[Parameter]:
    parameters = []
    for text, told in parts:
        start = label.index(text, start)
        parameters.append(Parameter(start, start := start + len(text), told))
    return parameters


def _flow_at(cursor: Cursor) -> tuple[int, Flow | None]:
    base, checked = cursor.document.declaration_at(cursor.offset) or (0, None)
    return base, checked if isinstance(checked, Flow) else None


def _in_call(cursor: Cursor, arguments: Node, call: Node) -> SignatureHelp | None:
    base, flow = _flow_at(cursor._replace(offset=call.start_byte))
    calls = (each for each in (flow.calls if flow else ()) if base + each.start == call.start_byte)
    env = cursor.document.analysis.program.env
    signature = next((each.signature or env.action(each.action.text) for each in calls), None)
    if signature is None:
        return None
    given = [child for child in arguments.children if child.type == "argument"]
    names = [_word(argument.child_by_field_name("name")) for argument in given]
    position = _position(arguments, cursor.offset)
    typed = names.pop(position) if position < len(names) else ""
    left = (name for name in signature.inputs if name not in names and name.startswith(typed))
    return _of_action(signature, typed if typed in signature.inputs else next(left, None))


def _of_action(signature: Signature, active: str | None) -> SignatureHelp:
    inputs, name = signature.inputs, spelt_action(signature.name)
    label = f"{name}({', '.join(map(str, inputs.values()))})"
    if signature.outputs:
        label += f" -> {', '.join(map(str, signature.outputs.values()))}"
    parts = [(str(p), Help(p.description) + record_help(p.type)) for p in inputs.values()]
    position = None if active is None else list(inputs).index(active)
    return SignatureHelp(
        label, Help(signature.description), _located(label, len(name), parts), position
    )


def _in_function(cursor: Cursor, node: Node) -> SignatureHelp | None:
    name = _word(node.child_by_field_name("name"))
    if node.type == "combination":
        row = KEYWORDS[keyword_form(name)]
        parameters = _located(row.signature, 0, [("SOURCE", Help())])
        return SignatureHelp(row.signature, Help(row.help), parameters, 0)
    if function := FUNCTIONS.get(keyword_form(name)):
        return _of_function(function, _position(node, cursor.offset))
    program = cursor.document.analysis.program
    signature = program.flows[name].signature if name in program.flows else None
    signature = signature or program.env.action(name)
    port = signature.positional_input if signature else None
    return _of_action(signature, port.name) if signature and port else None


def _of_function(row: FunctionRow, position: int) -> SignatureHelp:
    parts = [
        (
            each.name,
            Help("" if each.accepts is Accepts.ANYTHING else f"Takes {each.accepts.value}."),
        )
        for each in row.parameters
    ]
    parameter = row.parameter_at(position)
    active = min(position, len(parts) - 1) if parameter else None
    return SignatureHelp(
        row.signature, Help(row.help), _located(row.signature, len(row.name), parts), active
    )


def _in_stage(cursor: Cursor, node: Node) -> SignatureHelp | None:
    name = node.child_by_field_name("name")
    row = STAGES.get(keyword_form(_word(name)))
    if name is None or row is None or row.takes is Takes.NOTHING:
        return None
    if not name.end_byte < cursor.offset <= line_end(cursor.document.text, node.end_byte):
        return None
    parts = [(text, Help()) for text in _PLACEHOLDER.findall(row.signature)]
    passed = [child for child in node.children if child.end_byte < cursor.offset]
    active = min(_stage_position(row, node, passed, cursor.offset), len(parts) - 1)
    return SignatureHelp(row.signature, Help(row.help), _located(row.signature, 0, parts), active)


def _stage_position(row: StageRow, stage: Node, passed: list[Node], offset: int) -> int:
    kinds = {child.type for child in passed}
    if row.takes is Takes.ACCUMULATOR:
        tail = next((child for child in stage.children if child.type == "accumulator"), None)
        return 0 if tail is None or offset <= tail.start_byte else 1 + _position(tail, offset)
    if row.takes is Takes.FORMAT:
        return 2 if "string" in kinds else 1
    return 1 if row.takes is Takes.LOG else 0
