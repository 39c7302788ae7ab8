"""What an editor draws in and around the text: colours, hints, folds, lenses and graphs."""

from typing import Any

import msgspec
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcInvalidParams

from flow_lsp.base.wording import counted
from flow_lsp.embedded import FLOW
from flow_lsp.ide import from_python, navigation, ranges
from flow_lsp.ide.inlay_hints import inlay_hints_in
from flow_lsp.ide.lenses import lenses
from flow_lsp.server.handlers.commands import GRAPH, SHOW_REFERENCES
from flow_lsp.server.handlers.register import handles
from flow_lsp.server.handlers.running import DEBUG, RUN
from flow_lsp.server.server import Server
from flow_lsp.server.session import at
from flow_lsp.server.tokens import LEGEND, Encoder


@handles(lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, LEGEND)
def all_tokens(server: Server, params: lsp.SemanticTokensParams) -> lsp.SemanticTokens | None:
    file = server.file(params.text_document.uri)
    return lsp.SemanticTokens(Encoder(server.positions).whole(file)) if file.regions else None


@handles(lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE, LEGEND)
def some_tokens(server: Server, params: lsp.SemanticTokensRangeParams) -> lsp.SemanticTokens | None:
    file = server.file(params.text_document.uri)
    data = Encoder(server.positions).part(file, *server.positions.offsets(file.lines, params.range))
    return lsp.SemanticTokens(data) if file.regions else None


@handles(lsp.TEXT_DOCUMENT_INLAY_HINT)
def inlay_hints(server: Server, params: lsp.InlayHintParams) -> list[lsp.InlayHint] | None:
    file = server.file(params.text_document.uri)
    start, end = server.positions.offsets(file.lines, params.range)
    found = [
        lsp.InlayHint(
            position=server.positions.position(file.lines, offset),
            label=text,
            kind=lsp.InlayHintKind.Type,
            padding_left=not text.startswith(":"),
        )
        for offset, text in inlay_hints_in(file, start, end)
    ]
    if run := server.last_run:
        found += run.hints(file, start, end, server.positions, server.can.hover_markup)
    return found or None


@handles(lsp.TEXT_DOCUMENT_FOLDING_RANGE)
def folding_ranges(server: Server, params: lsp.FoldingRangeParams) -> list[lsp.FoldingRange] | None:
    return [
        lsp.FoldingRange(
            start_line=first, end_line=last, kind=lsp.FoldingRangeKind.Comment if comment else None
        )
        for first, last, comment in ranges.folds(server.file(params.text_document.uri))
    ] or None


@handles(lsp.TEXT_DOCUMENT_SELECTION_RANGE)
def selection_ranges(
    server: Server, params: lsp.SelectionRangeParams
) -> list[lsp.SelectionRange] | None:
    uri = params.text_document.uri
    cursors = [server.cursor(at(uri, each.line, each.character)) for each in params.positions]
    selections = []
    for position, cursor in zip(params.positions, cursors, strict=True):
        selection = None
        for place in reversed(ranges.selections(cursor) if cursor else ()):
            selection = lsp.SelectionRange(server.positions.range(place), selection)
        selections.append(selection or lsp.SelectionRange(lsp.Range(position, position)))
    return selections if any(cursors) else None


@handles(lsp.TEXT_DOCUMENT_CODE_LENS)
def code_lenses(server: Server, params: lsp.CodeLensParams) -> list[lsp.CodeLens] | None:
    uri, found = params.text_document.uri, []
    for lens in lenses(server.file(uri)):
        heading = server.positions.range(lens.heading)
        if lens.can_run:
            is_in_string = lens.heading.file.language != FLOW
            target = [uri, lens.name, *[heading.start.line] * is_in_string]
            for title, name in (("Run", RUN), ("Debug", DEBUG)):
                found.append(lsp.CodeLens(heading, lsp.Command(title, name, arguments=target)))
        if lens.name:
            found.append(lsp.CodeLens(heading, data=uri))
        if lens.can_draw:
            arguments = [uri, lens.name, heading.start.line]
            found.append(lsp.CodeLens(heading, lsp.Command("Graph", GRAPH, arguments=arguments)))
    for place, action in from_python.action_lenses(server.files, server.file(uri)):
        found.append(lsp.CodeLens(server.positions.range(place), data=[uri, action.name]))
    return found or None


@handles(lsp.CODE_LENS_RESOLVE)
def count_references(server: Server, lens: lsp.CodeLens) -> lsp.CodeLens:
    """Count in the files indexed so far. The editor is told to refresh when indexing ends."""
    start = lens.range.start
    match lens.data if lens.command is None else None:
        case [str(uri), str(action)]:
            places, flows = from_python.calls_of(server.files, action, server.file(uri).path)
            title = f"used by {counted(flows, 'flow')}"
        case str(uri):
            cursor, files = server.cursor(at(uri, start.line, start.character)), server.files
            places = navigation.references(files, cursor, with_declaration=False) if cursor else []
            title = counted(len(places), "reference")
        case _:
            return lens
    arguments = [uri, start, list(map(server.location, places))]
    lens.command = lsp.Command(title, SHOW_REFERENCES, arguments=arguments)
    return lens


@handles("flow/graph")
def graph(server: Server, params: Any) -> object:
    """The document's `flow.graph/v1`, and if it is asked for, the `page` that draws that."""
    from flow_lsp.ide.graphs import diagrams_in
    from flow_lsp.view.diagram import Diagrams
    from flow_lsp.view.pages import graph_page

    uri = getattr(getattr(params, "textDocument", None), "uri", None)
    if not isinstance(uri, str):
        raise JsonRpcInvalidParams("`textDocument.uri` is missing")
    file = server.file(uri)
    drawn = Diagrams(uri.rpartition("/")[2], diagrams_in(file))
    page = {"page": graph_page(drawn)} if getattr(params, "page", False) else {}
    lights = {"lights": server.last_run.lights(file, drawn.flows)} if server.last_run else {}
    return msgspec.to_builtins(drawn) | page | lights
