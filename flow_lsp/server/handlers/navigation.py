"""Going from place to place: definitions, references, symbols and the call hierarchy."""

from collections.abc import Container

from lsprotocol import types as lsp

from flow_lsp.ide import from_python, hierarchy, navigation, outline
from flow_lsp.ide.files import Cursor
from flow_lsp.ide.occurrences import Use
from flow_lsp.ide.outline import Category, Entry
from flow_lsp.server.handlers.register import handles
from flow_lsp.server.server import Server
from flow_lsp.server.session import at

_HIGHLIGHTS = {
    Use.DECLARATION: lsp.DocumentHighlightKind.Text,
    Use.WRITE: lsp.DocumentHighlightKind.Write,
}
_KINDS = {
    Category.ACTION: lsp.SymbolKind.Function,
    Category.STRUCT: lsp.SymbolKind.Struct,
    Category.FIELD: lsp.SymbolKind.Field,
    Category.PORT: lsp.SymbolKind.Property,
    Category.HEADER: lsp.SymbolKind.Constant,
    Category.NODE_MAP: lsp.SymbolKind.Namespace,
}


@handles(lsp.TEXT_DOCUMENT_DEFINITION)
def definition(server: Server, params: lsp.DefinitionParams) -> list[lsp.Location] | None:
    if cursor := server.cursor(params):
        places = navigation.definition(server.files, cursor)
    else:
        places = from_python.definition(server.files, *server.offset(params))
    return list(map(server.location, places)) or None


@handles(lsp.TEXT_DOCUMENT_TYPE_DEFINITION)
def type_definition(server: Server, params: lsp.TypeDefinitionParams) -> list[lsp.Location] | None:
    cursor = server.cursor(params)
    places = navigation.type_definition(server.files, cursor) if cursor else ()
    return list(map(server.location, places)) or None


@handles(lsp.TEXT_DOCUMENT_REFERENCES)
def references(server: Server, params: lsp.ReferenceParams) -> list[lsp.Location] | None:
    with_declaration = params.context.include_declaration
    if (cursor := server.cursor(params)) is None:
        file, offset = server.offset(params)
        uses = from_python.references(server.files, file, offset, with_declaration=with_declaration)
        return list(map(server.location, uses)) or None
    places = navigation.references(server.files, cursor, with_declaration=with_declaration)
    return list(map(server.location, places))


@handles(lsp.TEXT_DOCUMENT_DOCUMENT_HIGHLIGHT)
def highlights(
    server: Server, params: lsp.DocumentHighlightParams
) -> list[lsp.DocumentHighlight] | None:
    cursor = server.cursor(params)
    return [
        lsp.DocumentHighlight(
            server.positions.range(place), _HIGHLIGHTS.get(use, lsp.DocumentHighlightKind.Read)
        )
        for place, use in (navigation.highlights(cursor) if cursor else ())
    ] or None


# Symbols


@handles(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL, lsp.DocumentSymbolOptions(label="Flow"))
def document_symbols(
    server: Server, params: lsp.DocumentSymbolParams
) -> list[lsp.DocumentSymbol] | list[lsp.SymbolInformation] | None:
    entries = outline.outline(server.file(params.text_document.uri))
    if server.can.nested_symbols:
        return [_nested(server, entry) for entry in entries] or None
    return [
        _flat(server, each, server.can.outline_kinds, None if each is entry else entry.name)
        for entry in entries
        for each in (entry, *entry.children)
    ] or None


def _kind(entry: Entry, known: Container[int]) -> lsp.SymbolKind:
    kind = _KINDS.get(entry.category, lsp.SymbolKind.Variable)
    return kind if kind in known else lsp.SymbolKind.Class


def _nested(server: Server, entry: Entry) -> lsp.DocumentSymbol:
    return lsp.DocumentSymbol(
        name=entry.name,
        kind=_kind(entry, server.can.outline_kinds),
        range=server.positions.range(entry.whole),
        selection_range=server.positions.range(entry.heading),
        detail=entry.detail or None,
        children=[_nested(server, child) for child in entry.children] or None,
    )


def _flat(
    server: Server, entry: Entry, known: Container[int], container: str | None = None
) -> lsp.SymbolInformation:
    location = server.location(entry.heading)
    return lsp.SymbolInformation(
        name=entry.name, kind=_kind(entry, known), location=location, container_name=container
    )


@handles(lsp.WORKSPACE_SYMBOL)
def workspace_symbols(
    server: Server, params: lsp.WorkspaceSymbolParams
) -> list[lsp.SymbolInformation]:
    actions = from_python.declared_actions(server.files)
    found = outline.search(server.files.flow_files(), actions, params.query)
    return [_flat(server, each, server.can.search_kinds) for each in found]


# The call hierarchy


@handles(lsp.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY)
def prepare_hierarchy(
    server: Server, params: lsp.CallHierarchyPrepareParams
) -> list[lsp.CallHierarchyItem] | None:
    cursor = server.cursor(params)
    found = hierarchy.runnable_at(server.files, cursor) if cursor else None
    return [_item(server, found)] if found else None


@handles(lsp.CALL_HIERARCHY_INCOMING_CALLS)
def incoming_calls(
    server: Server, params: lsp.CallHierarchyIncomingCallsParams
) -> list[lsp.CallHierarchyIncomingCall]:
    cursor = _anchor(server, params.item)
    return [
        lsp.CallHierarchyIncomingCall(_item(server, other), [*map(server.positions.range, calls)])
        for other, calls in (hierarchy.callers(server.files, cursor) if cursor else ())
    ]


@handles(lsp.CALL_HIERARCHY_OUTGOING_CALLS)
def outgoing_calls(
    server: Server, params: lsp.CallHierarchyOutgoingCallsParams
) -> list[lsp.CallHierarchyOutgoingCall]:
    cursor = _anchor(server, params.item)
    return [
        lsp.CallHierarchyOutgoingCall(_item(server, other), [*map(server.positions.range, calls)])
        for other, calls in (hierarchy.callees(server.files, cursor) if cursor else ())
    ]


def _item(server: Server, runnable: hierarchy.HierarchyItem) -> lsp.CallHierarchyItem:
    anchor = server.location(runnable.anchor)
    return lsp.CallHierarchyItem(
        name=runnable.name,
        kind=lsp.SymbolKind.Function,
        uri=server.uri(runnable.whole.file),
        range=server.positions.range(runnable.whole),
        selection_range=server.positions.range(runnable.heading),
        data=[anchor.uri, anchor.range.start.line, anchor.range.start.character],
    )


def _anchor(server: Server, item: lsp.CallHierarchyItem) -> Cursor | None:
    start = item.selection_range.start
    return server.cursor(at(*(item.data or (item.uri, start.line, start.character))))
