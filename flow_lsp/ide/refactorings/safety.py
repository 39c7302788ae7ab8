"""What the refactorings must know before they move code: what it does besides giving values."""

from itertools import pairwise

from tree_sitter import Node

from flow_lsp.base.span import Span, holds
from flow_lsp.ide.files import FlowDocument
from flow_lsp.ide.text_edits import free_name
from flow_lsp.ide.trees import descendants, text_of
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow

_TIMED_OR_LOGGED = frozenset({"log", "logf", "pace", "timeout"})
_NEVER_FAILING = frozenset({"lower", "upper", "trim", "text", "bool", "default"})
_NEVER_FAILING_NODES = frozenset(
    {"word", "it", "string", "strings", "number", "duration", "true", "false", "null", "comment"}
    | {"path", "member", "group", "pipeline", "list", "object", "pair", "not", "binary"}
    | {"conditional"}
)
_NEVER_FAILING_OPERATORS = (b"==", b"!=", b"and", b"or")


def new_flow_name(document: FlowDocument, flow: Flow) -> str:
    taken = {*document.analysis.program.flows, *(symbol.name for symbol in flow.symbols)}
    return free_name("extracted", lambda name: name in taken or document.env.action(name))


def has_effects(flow: Flow, code: Span) -> bool:
    """Whether it matters when, or how often, the code is evaluated."""
    stages = (stage for stage in flow.stages if holds(code, stage))
    return (
        any(holds(code, use) for use in flow.action_uses)
        or any(holds(code, each) and each.row.name == "now" for each in flow.applications)
        or any(s.into or s.within or s.name.text.lower() in _TIMED_OR_LOGGED for s in stages)
        or any(holds(code, wait) for wait in flow.waits)
        or any(holds(code, read) and _moves_a_cursor(read) for read in flow.reads)
    )


def _moves_a_cursor(read: graph.Read) -> bool:
    """Whether the read advances the position that all value reads of its stream share."""
    return not (read.target or read.stream).single


def may_fail(expression: Node) -> bool:
    """Whether an expression may fail. It may, unless every part is known to be harmless."""
    for node in descendants(expression):
        if node.type == "function_call":
            if text_of(node.children[0]) not in _NEVER_FAILING:
                return True
        elif node.type == "operator":
            if node.text not in _NEVER_FAILING_OPERATORS:
                return True
        elif node.is_named and node.type not in _NEVER_FAILING_NODES:
            return True
    return False


def is_shielded(path: list[Node]) -> bool:
    """Whether `path[0]` may be skipped, as an arm may, or a `try` may catch its failure."""
    for node, parent in pairwise(path):
        if parent.type == "conditional" and node != parent.child_by_field_name("condition"):
            return True
        if node.type == "stage" and parent.type == "group" and _is_in_a_stage(parent, path):
            return True
        if any(child.type == "try" for child in parent.children):
            return True
        if parent.type == "binary" and node == parent.child_by_field_name("right"):
            operator = parent.child_by_field_name("operator")
            if operator and (operator.text or b"").lower() in (b"and", b"or"):
                return True
    return False


def _is_in_a_stage(node: Node, path: list[Node]) -> bool:
    return any(outer.type == "stage" for outer in path[path.index(node) :])


def is_conditional(flow: Flow, code: Span) -> bool:
    """Whether the code is in an arm or an inner pipeline, and so may never be evaluated."""
    inner = (each for stage in flow.stages for each in stage.inner_pipelines)
    return any(holds(each, code) for each in inner) or any(
        holds(each, code) and not holds(each.conditions[0], code) for each in flow.conditionals
    )
