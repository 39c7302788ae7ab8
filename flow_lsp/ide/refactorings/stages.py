"""Moves the selected stages into a new flow, and sends the pipeline's values through that."""

from tree_sitter import Node

from flow_lsp.base.diagnostic import Edit, Fix
from flow_lsp.base.lines import indentation, starts_its_line
from flow_lsp.base.span import Span, holds
from flow_lsp.ide.files import FlowDocument
from flow_lsp.ide.refactorings import safety
from flow_lsp.ide.refactorings.statements import Extraction, NotExtractableError
from flow_lsp.ide.text_edits import INDENT, past_comment
from flow_lsp.ide.trees import path_to, span_of, statement_in, text_of
from flow_lsp.ide.written_types import declarable
from flow_lsp.language import counts
from flow_lsp.resolve import graph
from flow_lsp.resolve.checked import Flow
from flow_lsp.schema.environment import Environment

_HOLDERS = ("pipe", "let", "for", "argument")


def extract_stages(document: FlowDocument, start: int, end: int) -> Fix | None:
    """None unless whole stages of one pipeline are selected, with or without the first `|`."""
    base, flow = document.flow_at(start)
    if flow is None or flow.syntax.broken or not document.root:
        return None
    around = path_to(document.root, start, end)
    path = around[1:] if around[0].type == "stage" else around
    if path[0].type != "pipeline" or path[1].type not in _HOLDERS:
        return None
    stages = [n for n in path[0].named_children if n.end_byte > start and n.start_byte < end]
    statement, text = statement_in(path), document.text
    if not (stages and statement and stages[0].type == stages[-1].type == "stage"):
        return None
    if stages[-1].end_byte != end or text[stages[0].start_byte : start].strip(b"| \t"):
        return None
    moved = Span(stages[0].start_byte - base, end - base)
    pipeline = next((p for p in flow.pipelines if p.end == path[0].end_byte - base), None)
    inside = [stage for stage in pipeline.stages if holds(moved, stage)] if pipeline else []
    if not (pipeline and inside and starts_its_line(text, statement.start_byte)):
        return None
    if not _can_start_at_once(flow, pipeline, path, base):
        return None
    name = safety.new_flow_name(document, flow)
    try:
        extraction = Extraction(flow, moved, name, document.env)
    except NotExtractableError:
        return None
    if any(stage.into for stage in inside):
        return None
    source, result = extraction.free_name("values"), extraction.free_name("results")
    upstream, last = inside[0].upstream, inside[-1]
    ports = [
        f"in  {source}: {_carrying(upstream, document.env)}",
        *extraction.ports(),
        f"out {result}: {_carrying(last, document.env)}",
    ]
    margin = indentation(text, statement.start_byte)
    body = extraction.moved_text(margin)
    gap = f"\n{INDENT}" if len(body) > 1 else " "
    pipe = (f"{source}{gap}" + "\n".join(body) + f"{gap}-> {result}").split("\n")
    lines = "".join(f"{INDENT}{line}\n" if line else "\n" for line in [*ports, "", *pipe])

    head = stages[0].prev_named_sibling
    while head and head.type == "comment":
        head = head.prev_named_sibling
    assert head
    given = text[path[0].start_byte : head.end_byte].decode()
    arguments = ", ".join([f"{source}: {given}", *extraction.arguments()])
    before = text[statement.start_byte : path[0].start_byte].decode()
    call = f"{name} = run {name}({arguments})\n{margin}{before}{name}.{result}"
    comments = text[head.end_byte : stages[0].start_byte].decode().rstrip()
    after = past_comment(text, base + flow.syntax.end)
    edits = (
        Edit(statement.start_byte, end, call + comments),
        Edit(after, after, f"\n\nflow {name} {{\n{lines}}}"),
    )
    return Fix("Extract the stages into a flow", edits)


def _carrying(stream: graph.Stream, env: Environment) -> str:
    modes = " required" * (stream.count == counts.ONE) if stream.single else " stream"
    return declarable(stream.type, env) + modes


def _can_start_at_once(flow: Flow, pipeline: graph.Pipeline, path: list[Node], base: int) -> bool:
    """Whether a call can replace the stages without a change in behaviour.

    A call starts with its body and reads all of its input, and a pipeline may do neither.
    """
    call = path[3] if path[1].type == "argument" else path[1]
    if safety.is_shielded(path) or any(child.type == "after" for child in call.children):
        return False
    if path[2].type == "binding" and call.type == "pipe":
        return False
    takes_part = any(stage.name.text.lower() in ("first", "timeout") for stage in pipeline.stages)
    if not takes_part and path[1].type != "let":
        return True
    stages = (node for node in path[0].named_children if node.type == "stage")
    return (
        pipeline.source.count.cardinality is not counts.Cardinality.ENDLESS
        and not safety.has_effects(flow, span_of(path[0], base))
        and not any(map(_may_fail, stages))
    )


def _may_fail(stage: Node) -> bool:
    name, *arguments = stage.named_children
    is_harmless = text_of(name).lower() in ("map", "where", "first", "drop", "distinct", "text")
    return not is_harmless or any(map(safety.may_fail, arguments))
