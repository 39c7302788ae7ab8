"""The server under Eclipse LSP4J, on which JetBrains' client and LSP4IJ are built.

A new request needs a row in `REQUESTS`, or a test of its own and its name in `TESTED_BELOW`.
"""

import subprocess
from pathlib import Path
from urllib.parse import urlparse

import pytest
import pytest_asyncio
from lsprotocol import types as lsp
from lsprotocol.converters import get_converter
from pygls.exceptions import JsonRpcException
from pygls.uris import to_fs_path

from flow_lsp.server.handlers import new_server
from tests.editors.lsp4j.capabilities import JETBRAINS, LSP4IJ
from tests.editors.setting import JDK, MISTAKE, copy_project, lsp4j_class_path
from tests.editors.shop import ACTIONS, CALLERS, copy_shop
from tests.server.editor import COMMAND, save, started, until, visiting

pytestmark = pytest.mark.asyncio(loop_scope="session")

TEXT = """\
# Two lines
# of comment.
flow main {
  in  words: string stream required
  out found: integer
  out links: string stream
  let word = words
  search = run web-search(query: strformat("😀 %s", word))
  search.hits | map it.url
  | first 3   -> links
  search.totl -> found
}
"""
FORMAT = {"options": lsp.FormattingOptions(2, True)}
WHOLE = {"range": lsp.Range(lsp.Position(0, 0), lsp.Position(12, 0))}
ANY_ACTION = {"context": lsp.CodeActionContext([])}

# The request, the text at the cursor, its other parameters, and a text that its answer holds.
REQUESTS = [
    ("hover", "hits", {}, "Pages, the best first."),
    ("completion", "url", {}, "label='score'"),
    ("signatureHelp", "query", {}, "web-search("),
    ("definition", "web-search", {}, "actions.py"),
    ("typeDefinition", "hits", {}, "actions.py"),
    ("references", "web-search", {"context": lsp.ReferenceContext(False)}, "brief.flow"),
    ("documentHighlight", "word))", {}, "7:52-7:56"),
    ("documentSymbol", "", {}, "name='links'"),
    ("prepareRename", "word))", {}, "placeholder='word'"),
    ("rename", "word))", {"new_name": "term"}, "new_text='term'"),
    ("codeAction", "", WHOLE | ANY_ACTION, "new_text='total'"),
    ("formatting", "", FORMAT, "9:"),
    ("rangeFormatting", "", FORMAT | WHOLE, "9:"),
    ("onTypeFormatting", " first", FORMAT | {"ch": "|"}, "9:0-9:2"),
    ("inlayHint", "", WHOLE, ": string"),
    ("foldingRange", "", {}, "start_line=2"),
    ("selectionRange", "", {"positions": [lsp.Position(6, 7)]}, "6:2-6:18"),
    ("semanticTokens/full", "", {}, "0, 0, 11"),
    ("semanticTokens/range", "", WHOLE, "0, 0, 11"),
]
TESTED_BELOW = {
    *(lsp.INITIALIZE, lsp.WORKSPACE_SYMBOL, lsp.TEXT_DOCUMENT_CODE_LENS, lsp.CODE_LENS_RESOLVE),
    *(lsp.TEXT_DOCUMENT_PREPARE_CALL_HIERARCHY, lsp.CALL_HIERARCHY_INCOMING_CALLS),
    lsp.CALL_HIERARCHY_OUTGOING_CALLS,
}


@pytest.fixture(scope="module")
def relay(tmp_path_factory):
    built, source = tmp_path_factory.mktemp("lsp4j"), Path(__file__).parent / "lsp4j/Relay.java"
    subprocess.run([JDK / "javac", "-cp", lsp4j_class_path(), "-d", built, source], check=True)
    return [str(JDK / "java"), "-XX:TieredStopAtLevel=1", "-cp", lsp4j_class_path(built), "Relay"]


@pytest_asyncio.fixture(
    scope="module", loop_scope="session", params=[JETBRAINS, LSP4IJ], ids=["JetBrains", "LSP4IJ"]
)
async def client(request, relay):
    capabilities = get_converter().structure(request.param, lsp.ClientCapabilities)
    async with started(capabilities, command=[*relay, *COMMAND]) as editor:
        yield editor


@pytest.fixture
def project(tmp_path):
    return copy_project(tmp_path / "my café")


@pytest_asyncio.fixture(loop_scope="session")
async def editor(client, project):
    async with visiting(client, project) as editor:
        await editor.symbols()
        yield editor


async def test_every_request_of_the_server_is_tried():
    served = new_server().protocol.fm.features
    requests = {method for method in served if lsp.METHOD_TO_TYPES.get(method, [0, 0])[1]}
    assert requests == TESTED_BELOW | {f"textDocument/{row[0]}" for row in REQUESTS}


@pytest.mark.parametrize(("feature", "at", "more", "held"), REQUESTS, ids=[r[0] for r in REQUESTS])
async def test_an_answer_is_understood(editor, project, feature, at, more, held):
    document = editor.open(project / "main.flow", TEXT.replace(at, f"<|>{at}", 1))
    assert held in repr(await document.ask(feature, **more))


async def test_diagnostics_follow_edits_and_the_disk(editor, project):
    document = editor.open(project / "app.py")
    (found,) = await document.diagnostics()
    assert MISTAKE in found.message
    assert document.text_in(found.range) == "totl"
    document.replace("totl", "total")
    await document.comes_to_have()
    actions = project / "actions.py"
    save(actions, actions.read_text().replace("total", "sum"))
    event = lsp.FileEvent(actions.as_uri(), lsp.FileChangeType.Changed)
    editor.client.workspace_did_change_watched_files(lsp.DidChangeWatchedFilesParams([event]))
    await document.comes_to_have("name.unknown-port")
    await until(lambda: lsp.WORKSPACE_SEMANTIC_TOKENS_REFRESH in dict(editor.requests))


async def test_symbols_and_the_call_hierarchy(editor, project):
    assert await editor.symbols("welcome") == ["welcome"]
    document = editor.open(project / "a.flow", "flow <|>a {\n  run welcome()\n}\n")
    (item,) = await document.ask("prepareCallHierarchy")
    outgoing = lsp.CallHierarchyOutgoingCallsParams(item)
    (call,) = await editor.ask(lsp.CALL_HIERARCHY_OUTGOING_CALLS, outgoing)
    incoming = lsp.CallHierarchyIncomingCallsParams(call.to)
    (caller,) = await editor.ask(lsp.CALL_HIERARCHY_INCOMING_CALLS, incoming)
    assert (call.to.name, caller.from_.name) == ("welcome", "a")


async def test_a_refusal_keeps_its_reason(editor, project):
    document = editor.open(project / "main.flow", TEXT.replace("word =", "<|>word ="))
    with pytest.raises(JsonRpcException, match="Cannot rename"):
        await document.ask("rename", new_name="links")


async def test_python_and_flows_change_together(editor, project):
    shop = copy_shop(project / "shop")
    app = editor.open(shop / "shop.py", ACTIONS.replace("(key:", "(<|>key:"))
    assert await editor.symbols("get-order") == ["get-order"]
    assert len(await app.ask("references", context=lsp.ReferenceContext(False))) == len(CALLERS)
    await click(app, "used by 3 flows")
    app.replace("(key:", "(number:")
    closed = (shop / "refund.flow").as_uri()
    await until(lambda: closed in editor.published and editor.published[closed].diagnostics)

    text = CALLERS["receipt.flow"].replace("get-order(key", "<|>get-order(«key»")
    document = editor.open(shop / "receipt.flow", text)
    fix, *_ = await document.ask("codeAction", range=document.marked[0], **ANY_ACTION)
    assert all(name in repr(fix.edit) for name in CALLERS)
    edit = await document.ask("rename", new_name="find-order")
    assert all(name in repr(edit) for name in ["shop.py", *CALLERS])


async def click(document, title, number=0):
    """LSP4IJ sends only a command that the server lists."""
    editor = document.editor
    lenses = [
        await editor.ask(lsp.CODE_LENS_RESOLVE, each) for each in await document.ask("codeLens")
    ]
    command = [each.command for each in lenses if title in each.command.title][number]
    assert command.command in editor.offered.execute_command_provider.commands
    await editor.execute(command)


async def test_the_lens_run_shows_the_outputs(editor, project):
    document = editor.open(project / "greet.flow")
    await click(document, "Run", 1)
    await until(lambda: editor.client.messages)
    assert "Hello, all!" in editor.client.messages[0].message
    hints = await document.ask("inlayHint", range=document.range())
    assert '▸ 1 value: "Hello, all!"' in [each.label for each in hints]
    assert all(each.tooltip for each in hints)


async def test_the_lens_debug_names_the_configuration(editor, project):
    await click(editor.open(project / "greet.flow"), "Debug")
    await until(lambda: editor.client.messages)
    assert '"flow": "greet"' in editor.client.messages[0].message


async def test_a_failed_run_without_its_optional_inputs_marks_its_line(editor, project):
    text = 'flow a {\n  in n: integer default 0\n  if n == 0 { fail internal "none" }\n}\n'
    document = editor.open(project / "a.flow", text)
    await click(document, "Run")
    await document.comes_to_have("INTERNAL")


async def test_the_lens_run_opens_a_form_for_inputs(editor, project):
    await click(editor.open(project / "greet.flow"), "Run")
    shown = await editor.asked(lsp.WINDOW_SHOW_DOCUMENT)
    assert shown.external
    assert urlparse(shown.uri).hostname == "127.0.0.1"
    assert "#token=" in shown.uri


async def test_the_lens_graph_opens_a_page(editor, project):
    await click(editor.open(project / "greet.flow"), "Graph", 1)
    shown = await editor.asked(lsp.WINDOW_SHOW_DOCUMENT)
    assert shown.external
    assert '"flows":[{"flow":"welcome"' in Path(to_fs_path(shown.uri)).read_text()


async def test_the_lens_of_references_goes_to_the_chosen_one(editor, project):
    caller = editor.open(project / "a.flow", 'flow a {\n  run «greet»(name: "a")\n}\n')
    await click(editor.open(project / "greet.flow"), "2 references")
    question = await editor.asked(lsp.WINDOW_SHOW_MESSAGE_REQUEST)
    assert [each.title for each in question.actions] == ["a.flow:2", "greet.flow:11"]
    shown = await editor.asked(lsp.WINDOW_SHOW_DOCUMENT)
    assert (shown.uri, [shown.selection]) == (caller.uri, caller.marked)
