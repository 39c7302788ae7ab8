"""Names an expression with `let`, and puts a `let`'s value where its name is read."""

from tree_sitter import Node

from flow_lsp.base.diagnostic import Edit, Fix
from flow_lsp.base.lines import indentation, starts_its_line
from flow_lsp.base.span import Span, holds
from flow_lsp.base.wording import quoted
from flow_lsp.ide.files import Cursor, FlowDocument
from flow_lsp.ide.occurrences import found_at
from flow_lsp.ide.refactorings import safety
from flow_lsp.ide.text_edits import free_name, removal
from flow_lsp.ide.trees import is_amount, path_to, span_of, statement_in, text_of
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow, Symbol
from flow_lsp.rules.terms import sources_of

_LITERALS = ("number", "duration", "string", "strings", "true", "false", "null", "list", "object")
_CLOSED = ("word", "path", "function_call", "group")
"""The kinds of expression that never need parentheses."""
_EXPRESSIONS = (
    *_LITERALS,
    "path",
    "function_call",
    "group",
    "typed_value",
    "binary",
    "not",
    "minus",
    "conditional",
    "cast",
)
_NO_VALUES = ("destinations", "into", "wait", "drain", "several", "status", "skip", "counted_skip")
"""The kinds of node in which a path names a stream, and not its value."""
_DELIMITED = ("function_call", "list", "pair", "index", "group")
"""The kinds of node whose child expressions stand between brackets or commas."""


def extract_value(document: FlowDocument, start: int, end: int) -> Fix | None:
    """Name the selected expression. A `let` is lazy, so it can go above any statement."""
    base, flow = document.flow_at(start)
    if flow is None or flow.syntax.broken or not document.root:
        return None
    path = path_to(document.root, start, end)
    if path[0].byte_range != (start, end) or path[0].type not in (*_EXPRESSIONS, "pipeline"):
        return None
    value = _without_parentheses(path[0])
    if _without_parentheses(path[1]) == path[0]:
        del path[0]
    code, statement = span_of(path[0], base), statement_in(path)
    if (
        statement is None
        or not starts_its_line(document.text, statement.start_byte)
        or any(node.type in _NO_VALUES for node in path[1 : path.index(statement) + 1])
        or not _is_one_value(flow, code, span_of(value, base))
        or _needs_its_stage(flow, code, value)
        or safety.has_effects(flow, code)
        or (safety.is_shielded(path) and safety.may_fail(value))
    ):
        return None
    taken = {symbol.name for symbol in flow.symbols}
    name = free_name("value", taken.__contains__)
    at = statement.start_byte
    line = f"let {name} = {text_of(value)}\n{indentation(document.text, at)}"
    before = document.text[at : path[0].start_byte].decode()
    # A keyword may touch the bracket after it, as in `not(a)`.
    gap = " " * before[-1:].isalnum()
    return Fix("Extract into a `let`", (Edit(at, path[0].end_byte, line + before + gap + name),))


def _without_parentheses(node: Node) -> Node:
    is_plain = node.type == "group" and node.named_child_count == 1
    return node.named_children[0] if is_plain else node


def _is_one_value(flow: Flow, code: Span, inside: Span) -> bool:
    ends = (code.end, inside.end)
    return all(
        s.single
        for s in sources_of(flow)
        if isinstance(s, graph.Stream)
        and s.end in ends
        and s.start <= inside.start
        and holds(code, s)
    )


def _needs_its_stage(flow: Flow, code: Span, value: Node) -> bool:
    """Whether the code reads the `it` or the accumulator of a stage around it."""
    pending = [value]
    while pending:
        if (node := pending.pop()).type == "it":
            return True
        pending += (child for child in node.children if child.type != "stage")
    accumulators = (stage.accumulator for stage in flow.stages if not holds(code, stage))
    return any(holds(code, use) for each in accumulators if each for use in each.readers)


def inline_value(cursor: Cursor) -> Fix | None:
    """Inline the `let` whose name is at the cursor, in its declaration or in a read."""
    found, document = found_at(cursor), cursor.document
    symbol = found.occurrence.subject if found else None
    if not (found and isinstance(symbol, Symbol) and isinstance(symbol.target, graph.LetValue)):
        return None
    base, flow, source = found.base, found.checked, symbol.target.root.stream
    assert isinstance(flow, Flow)
    assert document.root
    let = path_to(document.root, base + symbol.start, base + symbol.end)[1]
    if flow.syntax.broken or let.type != "let" or source is None or not symbol.uses:
        return None
    pipeline = let.named_children[-1]
    code = span_of(pipeline, base)
    if (
        len(let.children_by_field_name("name")) > 1
        or any(each.advanced_from is symbol for each in flow.symbols)
        or safety.has_effects(flow, code)
        or any(_is_shadowed_at(flow, code, use) for use in symbol.uses)
    ):
        return None
    edits = [removal(document.text, let)]
    for use in symbol.uses:
        path = path_to(document.root, base + use.start, base + use.end)
        if safety.is_shielded(path) and safety.may_fail(pipeline):
            return None
        if any(node.type == "stage" for node in path) and _would_run_an_action(
            document, flow, code
        ):
            return None
        text = _in_place(pipeline, path, is_one=source.single)
        edits.append(Edit(base + use.start, base + use.end, text))
    return Fix(f"Inline {quoted(symbol.name)}", tuple(edits))


def _is_shadowed_at(flow: Flow, code: Span, use: Span) -> bool:
    """Whether a name of the code is hidden at `use`, as by a loop's variable or an `advance`."""
    read = [each for each in flow.symbols if any(holds(code, name) for name in each.uses)]
    return any(
        other.name == each.name
        and code.end <= other.visible_from
        and other.is_visible_at(use.start)
        for each in read
        for other in flow.symbols
    )


def _would_run_an_action(document: FlowDocument, flow: Flow, code: Span) -> bool:
    """Whether, moved into a stage, a function of the code would mean a user's action."""
    applied = (each for each in flow.applications if holds(code, each))
    names = [each.name.text for each in applied if each.row.yields_to_actions]
    return any(
        name in document.analysis.program.flows or document.env.action(name) for name in names
    )


def _in_place(pipeline: Node, path: list[Node], *, is_one: bool) -> str:
    """The value, in parentheses unless it needs none at the first node of `path`."""
    text = text_of(pipeline) if is_one else f"{text_of(pipeline)} | first 1"
    value, around = pipeline.named_children[0], path[1].type
    if is_amount(path) and value.type != "group":
        is_plain = value.type in ("word", "number", "duration") and text == text_of(value)
        return text if is_plain else f"({text})"
    # In the header of a `for` or an `if`, and first in a statement, a `{` opens a block.
    heads_a_pipe = around == "pipeline" and path[2].type != "for" and not text.startswith("{")
    if not is_one or pipeline.named_child_count > 1:
        is_bare = heads_a_pipe or around == "group"
    else:
        is_literal = value.type in _LITERALS and around == "binary" and "{" not in text
        is_bare = heads_a_pipe or is_literal or value.type in _CLOSED or around in _DELIMITED
    return text if is_bare else f"({text})"
