"""Each feature as the protocol has it, for an editor that can do everything or nothing."""

from pathlib import Path

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pygls.uris import to_fs_path

from tests.ide.marked import ACTIONS
from tests.server.editor import lines, save

pytestmark = pytest.mark.asyncio(loop_scope="session")

LIBRARY = lines("""
    struct Note { text: string }
    flow tidy {
      in  pieces:  Note stream required
      out cleaned: string stream
      pieces | map it.text -> cleaned
    }
""")
MAIN = lines("""
    flow main {
      in  question: string required
      out answer:   string stream
      %s
    }
""")
MISSPELT = MAIN % "found = run web-search(query: question)\n  found.«hit» | text -> answer"


@pytest.fixture(autouse=True)
def files(tmp_path):
    save(tmp_path / "actions.py", ACTIONS)
    save(tmp_path / "library.flow", LIBRARY)


@pytest.fixture
def main(tmp_path):
    return tmp_path / "main.flow"


async def actions_at(document, span, only=None):
    found = await document.ask("codeAction", range=span, context=lsp.CodeActionContext([], only))
    return {action.title: action for action in found or ()}


async def item_named(document, label):
    return next(each for each in (await document.ask("completion")).items if each.label == label)


async def test_a_diagnostic_leads_to_its_cause_and_its_rule(editor, main):
    (found,) = await editor.open(main, MISSPELT).diagnostics()
    assert (found.code, found.source, found.severity) == ("flow.name.unknown-port", "flow", 1)
    assert "did you mean `hits`?" in found.message
    assert found.related_information[0].location.uri == main.with_name("actions.py").as_uri()
    page = Path(to_fs_path(found.code_description.href))
    assert "Wrong:" in page.read_text(encoding="utf-8")
    assert await editor.open(page).diagnostics() == []


async def test_what_is_needless_is_tagged(editor, bare_editor, main):
    text = MAIN % "let spare = question\n  question -> answer"
    assert (await editor.open(main, text).diagnostics())[0].tags == (lsp.DiagnosticTag.Unnecessary,)
    assert (await bare_editor.open(main, text).diagnostics())[0].tags is None


async def test_a_bare_editor_reads_related_places_in_the_message(bare_editor, main):
    (found,) = await bare_editor.open(main, MISSPELT).diagnostics()
    assert (found.related_information, found.code_description) == (None, None)
    assert found.message.splitlines()[-1].startswith("actions.py:")


async def test_an_action_is_completed_as_a_snippet(editor, main):
    item = await item_named(editor.open(main, MAIN % "run <|>"), "web-search")
    assert item.insert_text_format == lsp.InsertTextFormat.Snippet
    assert item.text_edit.new_text == "web-search(query: ${1:query})"
    assert item.documentation.value.startswith("```flow\naction web-search")


async def test_a_bare_editor_gets_plain_text(bare_editor, main):
    document = bare_editor.open(main, MAIN % "run web-<|>search")
    item = await item_named(document, "web-search")
    assert (item.insert_text_format, item.text_edit.new_text) == (None, "web-search")
    assert item.documentation.startswith("action web-search")
    contents = (await document.ask("hover")).contents
    assert contents.kind == lsp.MarkupKind.PlainText
    assert "```" not in contents.value


async def test_a_bare_editor_gets_only_the_first_kinds(bare_editor, main):
    document = bare_editor.open(main, f"{LIBRARY}flow a {{\n  in b: <|>\n}}")
    assert max(item.kind for item in (await document.ask("completion")).items) <= 18
    symbols = await document.ask("documentSymbol")
    assert max(each.kind for each in symbols) <= 18
    assert ("text", "Note") in [(each.name, each.container_name) for each in symbols]


async def test_a_space_invites_completion_only_where_it_helps(editor, main):
    context = lsp.CompletionContext(lsp.CompletionTriggerKind.TriggerCharacter, " ")
    assert await editor.open(main, MAIN % "question <|>").ask("completion", context=context) is None
    assert await editor.open(main, MAIN % "question | <|>").ask("completion", context=context)


async def test_signature_help(editor, bare_editor, main):
    text = MAIN % "run web-search(query: question, <|>)"
    found = await editor.open(main, text).ask("signatureHelp")
    (signature,) = found.signatures
    start, end = signature.parameters[found.active_parameter].label
    assert signature.label[start:end] == "limit: integer"
    found = await bare_editor.open(main, text).ask("signatureHelp")
    assert found.signatures[0].parameters[1].label == "limit: integer"


async def test_definitions_in_other_files(each_editor, main):
    document = each_editor.open(main, MAIN % "run tidy(pie<|>ces: question)")
    library = each_editor.open(main.with_name("library.flow"))
    for feature, name in (("definition", "pieces"), ("typeDefinition", "Note")):
        (found,) = await document.ask(feature)
        assert (found.uri, library.text_in(found.range)) == (library.uri, name)


async def test_highlights_tell_writing_from_declaring(editor, main):
    found = await editor.open(main, MAIN % "question -> ans<|>wer").ask("documentHighlight")
    kinds = lsp.DocumentHighlightKind
    assert [each.kind for each in found] == [kinds.Text, kinds.Write]


async def test_symbols(editor, main):
    note, tidy = await editor.open(main.with_name("library.flow")).ask("documentSymbol")
    assert (note.name, note.kind) == ("Note", lsp.SymbolKind.Struct)
    assert [each.name for each in tidy.children] == ["pieces", "cleaned"]
    assert await editor.symbols("tdy") == ["tidy"]


async def test_the_call_hierarchy(editor, main):
    document = editor.open(main, MAIN % "run «ti<|>dy»(pieces: question)")
    (tidy,) = await document.ask("prepareCallHierarchy")
    params = lsp.CallHierarchyIncomingCallsParams(tidy)
    (call,) = await editor.ask(lsp.CALL_HIERARCHY_INCOMING_CALLS, params)
    assert (call.from_.name, list(call.from_ranges)) == ("main", document.marked)
    params = lsp.CallHierarchyOutgoingCallsParams(call.from_)
    (call,) = await editor.ask(lsp.CALL_HIERARCHY_OUTGOING_CALLS, params)
    assert call.to == tidy


async def test_a_rename_names_the_version_of_each_open_file(each_editor, main):
    document = each_editor.open(main, MAIN % 'if "😀" { run «ti<|>dy»() }')
    assert (await document.ask("prepareRename")).range == document.marked[0]
    changes = (await document.ask("rename", new_name="neat")).document_changes
    found = {each.text_document.uri: each.text_document.version for each in changes}
    assert found == {document.uri: 1, main.with_name("library.flow").as_uri(): None}


async def test_a_rename_sees_a_file_that_was_saved_just_now(bare_editor, main):
    document = bare_editor.open(main, MAIN % "run ti<|>dy()")
    await bare_editor.symbols()
    save(main.with_name("library.flow"), "\n\n" + LIBRARY)
    changes = (await document.ask("rename", new_name="neat")).changes
    assert changes[main.with_name("library.flow").as_uri()][0].range.start.line == 3


async def test_a_refused_rename_says_why(editor, main):
    document = editor.open(main, MAIN % "run read_<|>file()")
    with pytest.raises(JsonRpcException, match="not declared by a flow") as refusal:
        await document.ask("prepareRename")
    assert refusal.value.code == lsp.LSPErrorCodes.RequestFailed


async def test_a_quick_fix_mends_its_diagnostic(each_editor, main):
    document = each_editor.open(main, MISSPELT)
    action = (await actions_at(document, document.marked[0]))["Replace with `hits`"]
    assert (action.kind, action.is_preferred) == ("quickfix", True)
    assert list(action.diagnostics) == await document.diagnostics()
    document.apply(action.edit.document_changes[0].edits)
    assert await document.diagnostics() == []


async def test_only_the_kinds_of_action_asked_for_are_given(editor, main):
    document = editor.open(main, MAIN % "«question | text | text -> answer»")
    for only, kind in [
        ("quickfix", "quickfix"),
        ("refactor", "refactor.extract"),
        ("source.fixAll", "source.fixAll.flow"),
    ]:
        found = await actions_at(document, document.marked[0], [only])
        assert {action.kind for action in found.values()} == {kind}


async def test_semantic_tokens_are_cut_at_lines(each_editor, main):
    document = each_editor.open(main, 'flow a {\n  """😀\n  b""" | text -> _ # é\n}')
    data = (await document.ask("semanticTokens/full")).data
    legend, found, line, column = each_editor.offered.semantic_tokens_provider.legend, [], 0, 0
    for down, right, width, kind, _ in zip(*[iter(data)] * 5, strict=True):
        line, column = line + down, right if down else column + right
        span = lsp.Range(lsp.Position(line, column), lsp.Position(line, column + width))
        found.append(f"{document.text_in(span)}:{legend.token_types[kind]}")
    assert " ".join(found) == (
        'flow:keyword a:function """😀:string   b""":string |:operator text:function '
        "->:operator _:variable # é:comment"
    )
    first_line = lsp.Range(lsp.Position(0, 0), lsp.Position(1, 0))
    assert (await document.ask("semanticTokens/range", range=first_line)).data == data[:10]


async def test_kept_tokens_are_those_of_a_fresh_count(each_editor, main):
    document = each_editor.open(main, f"# 😀\n{LIBRARY}# b\n{MISSPELT}")
    for old, new in [("flow tidy", "\nflow tidy"), ("}\n\nflow", '"😀" } flow'), ("it.", "(")]:
        document.replace(old, new)
        fresh = await document.ask("semanticTokens/range", range=document.range())
        assert await document.ask("semanticTokens/full") == fresh


async def test_hints_folds_and_selections(each_editor, main):
    document = each_editor.open(main, MAIN % 'let «é<|>» = len("😀")')
    (hint,) = await document.ask("inlayHint", range=document.range())
    assert (hint.position, hint.label) == (document.cursor, ": integer")
    assert [(f.start_line, f.end_line) for f in await document.ask("foldingRange")] == [(0, 3)]
    (selection,) = await document.ask("selectionRange", positions=[document.cursor])
    assert selection.range == document.marked[0]
    assert document.text_in(selection.parent.range).startswith("let ")


async def test_lenses_carry_the_commands_of_the_plugins(editor, main):
    caller = editor.open(main, "flow {\n  run «tidy»()\n}")
    lens, _, _ = await caller.ask("codeLens")
    assert (lens.command.command, lens.command.arguments) == ("flow.run", (caller.uri, None))
    library = editor.open(main.with_name("library.flow"))
    lenses = [
        await editor.ask(lsp.CODE_LENS_RESOLVE, each) for each in await library.ask("codeLens")
    ]
    _, run, _, references, graph = (lens.command for lens in lenses)
    assert run.arguments == (library.uri, "tidy")
    assert (graph.title, graph.arguments) == ("Graph", (library.uri, "tidy", 1))
    assert (references.title, references.command) == ("1 reference", "flow.showReferences")
    uri, position, (location,) = references.arguments
    assert (uri, position, location["uri"]) == (
        library.uri,
        {"line": 1, "character": 5},
        caller.uri,
    )


async def test_the_graph_is_of_the_text_as_it_is_being_edited(editor, main):
    document = editor.open(main, "flow main {\n  in old: string\n}")
    document.replace("old", "new")
    drawn = await editor.ask("flow/graph", {"textDocument": {"uri": document.uri}, "page": True})
    assert [node.label for node in drawn.flows[0].nodes] == ["new"]
    assert drawn.page.startswith("<!doctype html>")
