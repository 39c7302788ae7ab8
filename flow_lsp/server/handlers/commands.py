"""The commands of lenses and code actions, for clients that leave them to the server."""

import os

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from flow_lsp.base.wording import counted
from flow_lsp.server.handlers.register import command
from flow_lsp.server.positions import path_of
from flow_lsp.server.server import Server

GRAPH = "flow.graph"
SHOW_REFERENCES = "flow.showReferences"
APPLY_EDIT = "flow.applyEdit"

_MAX_CHOICES = 8


def refusal(reason: str) -> JsonRpcException:
    return JsonRpcException(reason, lsp.LSPErrorCodes.RequestFailed.value)


def show(server: Server, params: lsp.ShowDocumentParams, otherwise: str) -> None:
    """Open a document, or say `otherwise` if the client cannot."""

    def answered(result: lsp.ShowDocumentResult | None) -> None:
        if not (result and result.success):
            server.tell(otherwise)

    if server.can.show_documents:
        server.window_show_document(params, answered)
    else:
        server.tell(otherwise)


@command(APPLY_EDIT)
def apply_edit(
    server: Server, title: str, edit: lsp.WorkspaceEdit, versions: dict[str, int]
) -> None:
    """`versions` are those of the open documents for which the edit was made."""
    for uri, version in versions.items():
        now = server.opened.get(path_of(uri))
        if now is None or now.version != version:
            raise refusal("The document has changed since this was offered")
    server.workspace_apply_edit(lsp.ApplyWorkspaceEditParams(edit, title))


@command(SHOW_REFERENCES)
def show_references(
    server: Server, uri: str, position: lsp.Position, locations: list[lsp.Location]
) -> None:
    """Go to the only reference, or to the one that the user chooses."""
    folder = os.path.join(os.path.dirname(path_of(uri)), "")
    places = {
        f"{path_of(each.uri).removeprefix(folder)}:{each.range.start.line + 1}": each
        for each in locations
    }
    listing = f"{counted(len(locations), 'reference')}: {', '.join(places)}"

    def go_to(place: lsp.Location) -> None:
        params = lsp.ShowDocumentParams(place.uri, take_focus=True, selection=place.range)
        show(server, params, listing)

    def chosen(item: lsp.MessageActionItem | None) -> None:
        if item and item.title in places:
            go_to(places[item.title])

    if not places:
        server.tell("Nothing refers to it.")
    elif len(places) == 1:
        go_to(locations[0])
    elif server.can.show_documents and server.can.offer_choices:
        items = [lsp.MessageActionItem(title) for title in list(places)[:_MAX_CHOICES]]
        question = lsp.ShowMessageRequestParams(lsp.MessageType.Info, listing, items)
        server.window_show_message_request(question, chosen)
    else:
        server.tell(listing)


@command(GRAPH)
def show_graph(server: Server, uri: str, name: str | None, line: int) -> None:
    """Open the page of the document's diagrams in a browser, with that of this flow first."""
    from flow_lsp.ide.graphs import diagrams_in
    from flow_lsp.view.diagram import Diagrams
    from flow_lsp.view.pages import graph_page

    file = server.file(uri)
    diagrams = sorted(diagrams_in(file), key=lambda each: each.line != line + 1)
    title = os.path.basename(file.path)
    lights = server.last_run.lights(file, diagrams) if server.last_run else None
    page = server.pages.write("graph.html", graph_page(Diagrams(title, diagrams), lights))
    show(server, lsp.ShowDocumentParams(page, external=True), f"The graph is at {page}")
