"""The commands of lenses and code actions, for clients that leave them to the server."""

import os
import re
import shlex
from collections.abc import Callable
from functools import partial

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams

from flow_lsp.base.wording import counted, quoted
from flow_lsp.ide.files import SourceFile
from flow_lsp.resolve.checked import Flow
from flow_lsp.server.handlers.register import command
from flow_lsp.server.positions import path_of
from flow_lsp.server.server import Server

RUN = "flow.run"
GRAPH = "flow.graph"
SHOW_REFERENCES = "flow.showReferences"
APPLY_EDIT = "flow.applyEdit"

_MOST_CHOICES = 8
_MOST_LINES = 15
_LONGEST_MESSAGE = 1500


def _refusal(reason: str) -> JsonRpcException:
    return JsonRpcException(reason, lsp.LSPErrorCodes.RequestFailed.value)


def _show(server: Server, params: lsp.ShowDocumentParams, otherwise: str) -> None:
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
            raise _refusal("The document has changed since this was offered")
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
        _show(server, params, listing)

    def chosen(item: lsp.MessageActionItem | None) -> None:
        if item and item.title in places:
            go_to(places[item.title])

    if not places:
        server.tell("Nothing refers to it.")
    elif len(places) == 1:
        go_to(locations[0])
    elif server.can.show_documents and server.can.offer_choices:
        items = [lsp.MessageActionItem(title) for title in list(places)[:_MOST_CHOICES]]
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
    page = server.pages.write("graph.html", graph_page(Diagrams(title, diagrams)))
    _show(server, lsp.ShowDocumentParams(page, external=True), f"The graph is at {page}")


@command(RUN)
def run_flow(server: Server, uri: str, name: str | None) -> None:
    """Run the saved file. The protocol cannot ask for text, so inputs are entered in a form."""
    file = server.file(uri)
    flow = _flow_in(file, name)
    if not server.files.is_saved(file):
        raise _refusal("Save the file to run it")
    folder, title = server.files.root_of(file), quoted(name) if name else "The program"
    words = ["run", file.path, *([f"--flow={name}"] if name else [])]
    required = [port.name for port in flow.signature.inputs.values() if port.required]
    if not (name and required):
        server.runs.start(words, folder, partial(_report_run, server, title))
        return
    line = shlex.join(["flow", *words, *(f"--input={port}=VALUE" for port in required)])
    advice = f"{title} needs inputs. To run it in a terminal: {line}"
    if server.can.show_documents:
        _open_form(server, file, advice)
    else:
        server.tell(advice)


def _flow_in(file: SourceFile, name: str | None) -> Flow:
    for document in file.documents():
        for _, checked in document.declarations:
            if isinstance(checked, Flow) and checked.name == (name or ""):
                return checked
    raise JsonRpcInvalidParams(f"The document has no flow {quoted(name or '')}")


def _report_run(server: Server, title: str, status: int, output: str) -> None:
    heading = f"{title} {'failed' if status else 'finished'}"
    shown = "\n".join(output.splitlines()[:_MOST_LINES])[:_LONGEST_MESSAGE]
    text = f"{heading}:\n{_fenced(shown)}" if shown else f"{heading}, with no output."
    if shown != output.rstrip("\r\n"):
        text += f"\nThe rest is in {server.pages.write('output.txt', output)}"
    report: Callable[[str], None] = server.complain if status else server.tell
    report(text)


def _fenced(output: str) -> str:
    """LSP4IJ renders a message as Markdown, and what a flow prints must stay text."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", output))])
    return f"{fence}\n{output}\n{fence}"


def _open_form(server: Server, file: SourceFile, advice: str) -> None:
    def printed(line: str) -> None:
        before, _, link = line.strip().rpartition(" ")
        if before == "The page is at":
            _show(server, lsp.ShowDocumentParams(link, external=True), advice)

    def ended(status: int, output: str) -> None:
        server.complain(
            f"{advice}\nIts form cannot be shown:\n{_fenced(output[:_LONGEST_MESSAGE])}"
        )

    words = ["ui", file.path, "--port=0", "--database=:memory:"]
    server.runs.start(words, server.files.root_of(file), ended, printed)
