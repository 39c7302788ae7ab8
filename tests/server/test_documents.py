"""Text as editors hold it, with positions in each encoding."""

import json

import pytest
from lsprotocol import types as lsp

from tests.server.editor import capable, save, started, until

pytestmark = pytest.mark.asyncio(loop_scope="session")

OPTIONS = lsp.FormattingOptions(tab_size=2, insert_spaces=True)
GREET = 'flow greet {\n  in  name:  string "Who 😀."\n  out reply: string stream\n  %s\n}\n'
CATALOGUE = {
    "format": "flow.catalogue/v1",
    "actions": [{"name": "brew", "outputs": [{"name": "cup", "type": "string"}]}],
}


async def squiggles(document):
    return [each.range for each in await document.diagnostics()]


@pytest.mark.parametrize(
    "text",
    [
        GREET % '"😀é" then «nme» -> reply',
        GREET % '# a\fb\x0b\x1c\x85\n  "\u2028\u2029" then name\n    then «nme» -> reply',
        "\ufeffflow a { «nme» -> _ }",
        (GREET % "«nme» -> reply").replace("\n", "\r\n"),
        (GREET % "«nme» -> reply").replace("  ", "\t").rstrip(),
        GREET % '"a\rb" then «nme» -> reply',
    ],
    ids=["emoji", "other line breaks", "byte order mark", "CRLF", "tabs, no last newline", "CR"],
)
async def test_a_mistake_is_shown_where_it_is_and_goes_when_mended(each_editor, tmp_path, text):
    document = each_editor.open(tmp_path / "a.flow", text)
    assert await squiggles(document) == document.marked
    document.replace("nme", '"😀"')
    assert await squiggles(document) == []


async def test_an_empty_file_can_be_typed_into(each_editor, tmp_path):
    document = each_editor.open(tmp_path / "a.flow", "<|>")
    assert await squiggles(document) == [document.range()]
    assert [item.label for item in (await document.ask("completion")).items] == ["flow", "struct"]
    document.change(0, 0, GREET % "name -> reply")
    assert await squiggles(document) == []


@pytest.mark.parametrize(
    ("name", "around"),
    [("a.flow", "%s"), ("a.py", "é😀 = '''\n%s'''"), ("a.ts", "/* 😀 */ const a = `%s`;")],
)
async def test_hover_and_completion_after_an_emoji(each_editor, tmp_path, name, around):
    text = around % GREET % '"😀😀" then ««na<|>»me» -> reply'
    document = each_editor.open(tmp_path / name, text)
    typed, whole = document.marked
    hover = await document.ask("hover")
    assert hover.range == whole
    assert "Who 😀." in hover.contents.value
    item = next(each for each in (await document.ask("completion")).items if each.label == "name")
    assert (item.text_edit.insert, item.text_edit.replace) == (typed, whole)


async def test_a_completion_in_a_string_s_margin_is_at_the_cursor(editor, tmp_path):
    text = 'A = """\n    flow a {\n      in b: string\n  <|>  b -> _\n    }\n"""'
    document = editor.open(tmp_path / "a.py", text)
    edit = (await document.ask("completion")).items[0].text_edit
    assert edit.range == lsp.Range(document.cursor, document.cursor)


async def test_several_changes_in_one_message_apply_in_turn(each_editor, tmp_path):
    document = each_editor.open(tmp_path / "a.flow", "")
    document.text = 'flow a {\r\n  "😀" then nme -> _\r\n}'
    past_the_end, inside = lsp.Position(0, 99), document.position(document.text.index("nme"))
    document.send(
        lsp.TextDocumentContentChangeWholeDocument("flow a {\r\n}"),
        lsp.TextDocumentContentChangePartial(
            lsp.Range(past_the_end, past_the_end), '\r\n  "😀" then  -> _'
        ),
        lsp.TextDocumentContentChangePartial(lsp.Range(inside, inside), "nme"),
    )
    assert [document.text_in(each) for each in await squiggles(document)] == ["nme"]


async def test_half_a_surrogate_pair_takes_one_column(editor, tmp_path):
    document = editor.open(tmp_path / "a.flow", 'flow a { "?" then «nme» -> _ }')
    document.send(lsp.TextDocumentContentChangeWholeDocument(document.text.replace("?", "\ud83d")))
    assert await squiggles(document) == document.marked


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("flow a {\r\n# note\r\n1->b\r\n}\r\n", "flow a {\r\n  # note\r\n  1 -> b\r\n}\r\n"),
        ("flow a {\n1->b\n}\n\n# flow b {\n# }", "flow a {\n  1 -> b\n}\n\n# flow b {\n# }\n"),
        (
            'flow a {\n"😀"->b  # why\n# last\n}\n',
            'flow a {\n  "😀" -> b  # why\n  # last\n}\n',
        ),
        ("flow a {\n1->\n", "flow a {\n1->\n"),
    ],
)
async def test_formatting_keeps_every_comment(each_editor, tmp_path, before, after):
    document = each_editor.open(tmp_path / "a.flow", before)
    document.apply(await document.ask("formatting", options=OPTIONS))
    assert document.text == after


async def test_formatting_a_range_of_a_string(editor, tmp_path):
    document = editor.open(tmp_path / "a.py", 'A  = """\n  flow a {\n  1->b\n  «2->b»\n  }\n"""')
    span = lsp.Range(lsp.Position(3, 0), document.marked[0].end)
    document.apply(await document.ask("rangeFormatting", range=span, options=OPTIONS))
    assert document.text == 'A  = """\n  flow a {\n  1->b\n    2 -> b\n  }\n"""'


async def test_closing_clears_the_diagnostics(editor, tmp_path):
    document = editor.open(tmp_path / "a.flow", GREET % "nme -> reply")
    await document.comes_to_have("name.unknown")
    document.close()
    await until(lambda: not editor.published[document.uri].diagnostics)


async def test_a_program_without_flows_is_left_to_its_own_server(editor, tmp_path):
    document = editor.open(tmp_path / "a.py", 'print("flow {na<|>me} failed")')
    assert await document.diagnostics() == []
    for feature in ("hover", "completion", "definition", "prepareRename", "semanticTokens/full"):
        assert await document.ask(feature) is None
    assert await document.ask("formatting", options=OPTIONS) is None


async def test_odd_characters_in_paths(editor, tmp_path):
    root = tmp_path / "my flows"
    save(root / "flow.toml", 'catalogues = ["café 100%.json"]')
    save(root / "café 100%.json", json.dumps(CATALOGUE))
    save(root / "#1; why?.flow", "flow other {\n}")
    text = "flow a {\n  run oth<|>er()\n  b = run brew()\n  b.cpu -> _\n}"
    document = editor.open(root / "café 100%.flow", text)
    await document.comes_to_have("name.unknown-port")
    assert (await document.ask("definition"))[0].uri == (root / "#1; why?.flow").as_uri()


@pytest.mark.parametrize("uri", ["untitled:Untitled-1", "git:/a.flow?ref", "file:///no/such.flow"])
async def test_a_document_that_is_not_on_disk(editor, uri):
    document = editor.open(uri, "flow a {\n  run «b<|>»()\n  nme -> _\n}\nflow b {\n}")
    await document.comes_to_have("name.unknown")
    found = await document.ask("references", context=lsp.ReferenceContext(False))
    assert list(found) == [lsp.Location(uri, document.marked[0])]


async def test_a_root_as_vs_code_spells_it_on_windows():
    async with started(capable(), root_uri="file:///c%3A/projects/flows") as editor:
        document = editor.open(
            "file:///c%3A/projects/flows/a.flow", GREET % "na<|>me then x -> reply"
        )
        await document.comes_to_have("name.unknown")
        assert (await document.ask("definition"))[0].uri == document.uri


async def test_nesting_past_the_limit_is_refused_and_survived(editor, tmp_path):
    text = "flow a {\n  " + "[" * 5000 + "<|>1" + "]" * 5000 + " -> _\n}"
    document = editor.open(tmp_path / "a.flow", text)
    await document.comes_to_have("syntax.nesting-too-deep")
    for feature in ("hover", "completion", "signatureHelp", "foldingRange", "semanticTokens/full"):
        await document.ask(feature)
    assert await document.ask("selectionRange", positions=[document.cursor])
