"""Help on the arguments of the action, function or stage that the cursor is in."""

import re
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from flow_lsp.base.lines import line_end
from flow_lsp.ide.files import Cursor
from flow_lsp.ide.help import Help, record_help, spelt_action, spelt_port
from flow_lsp.ide.trees import path_to, stage_row
from flow_lsp.language.functions import FUNCTIONS, Accepts, FunctionRow
from flow_lsp.language.stages import STAGES, StageRow, Takes
from flow_lsp.language.words import KEYWORDS, keyword_form
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.signature import Signature

TRIGGERS = ("(", ",", " ")
_PLACEHOLDER = re.compile(r'"?[A-Z]+"?')
_CLAUSES = ("retry", "timeout", "within", "parallel")
_RETRY_PARTS = {"backoff": 1, "codes": 2}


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
        if node.type in _CLAUSES and node.children and node.children[0].end_byte < offset:
            return _in_clause(cursor, node)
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
    for text, help_text in parts:
        start = label.index(text, start)
        parameters.append(Parameter(start, start := start + len(text), help_text))
    return parameters


def _in_call(cursor: Cursor, arguments: Node, call: Node) -> SignatureHelp | None:
    base, flow = cursor.document.flow_at(call.start_byte)
    calls = (each for each in (flow.calls if flow else ()) if base + each.start == call.start_byte)
    env = cursor.document.analysis.program.env
    signature = next((each.signature or env.action(each.action.text) for each in calls), None)
    return (
        _of_action(signature, _active_input(signature, arguments, cursor), env)
        if signature
        else None
    )


def _active_input(signature: Signature, arguments: Node, cursor: Cursor) -> str | None:
    """The input that is named at the cursor, or else the first that is not given."""
    names = [""]
    for child in arguments.children:
        if child.type == ",":
            names.append("")
        elif child.type == "argument":
            names[-1] = _word(child.child_by_field_name("name"))
    position = _position(arguments, cursor.offset)
    if arguments.type == "function_call" and not names[0] and signature.positional_input:
        names[0] = signature.positional_input.name
    typed = names.pop(position)
    left = (name for name in signature.inputs if name not in names and name.startswith(typed))
    return typed if typed in signature.inputs else next(left, None)


def _of_action(signature: Signature, active: str | None, env: Environment) -> SignatureHelp:
    inputs, name = signature.inputs, spelt_action(signature.name)
    parts = [
        (spelt_port(port, env), Help(port.description) + record_help(port.type, env))
        for port in inputs.values()
    ]
    label = f"{name}({', '.join(text for text, _ in parts)})"
    if signature.outputs:
        label += f" -> {', '.join(spelt_port(port, env) for port in signature.outputs.values())}"
    position = None if active is None else list(inputs).index(active)
    return SignatureHelp(
        label, Help(signature.description), _located(label, len(name), parts), position
    )


def _in_function(cursor: Cursor, node: Node) -> SignatureHelp | None:
    name = keyword_form(_word(node.child_by_field_name("name")))
    if node.type == "combination":
        row = KEYWORDS[name]
        parameters = _located(row.signature, 0, [("SOURCE", Help())])
        return SignatureHelp(row.signature, Help(row.help), parameters, 0)
    base, flow = cursor.document.flow_at(node.start_byte)
    for use in flow.action_uses if flow else ():
        if base + use.start == node.start_byte and use.signature:
            active = _active_input(use.signature, node, cursor)
            return _of_action(use.signature, active, cursor.document.env)
    function = FUNCTIONS.get(name)
    return _of_function(function, _position(node, cursor.offset)) if function else None


def _in_clause(cursor: Cursor, node: Node) -> SignatureHelp | None:
    if cursor.offset > line_end(cursor.document.text, node.end_byte):
        return None
    row = KEYWORDS[node.type]
    parts = [(text, Help()) for text in _PLACEHOLDER.findall(row.signature)]
    begun = [child.type for child in node.children if child.start_byte < cursor.offset]
    active = _RETRY_PARTS.get(begun[-1], 0) if node.type == "retry" else len(parts) - 1
    return SignatureHelp(row.signature, Help(row.help), _located(row.signature, 0, parts), active)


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
    row = stage_row(node)
    if row and name and keyword_form(_word(name.next_named_sibling)) == "by":
        # The parser takes `by` for a name, until a key follows it.
        row = STAGES.get(f"{row.word} by", row)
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
