"""Types the realistic flows a character at a time, and asks for every feature on the way.

`FLOW_TYPING_SHARE=1` asks at every position, and not at a sample of them.
"""

import os
import re
import shutil
import subprocess
import sys
from itertools import takewhile
from operator import eq
from pathlib import Path
from random import Random

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from tests.ide.marked import in_python
from tests.server.editor import save
from tests.syntax.documents import REALISTIC, edited

pytestmark = pytest.mark.asyncio(loop_scope="session")

SHARE = float(os.environ.get("FLOW_TYPING_SHARE", 0.002))
CATALOGUE = REALISTIC[0].parents[1] / "faults/catalogue.json"


@pytest.fixture
def root(tmp_path):
    shutil.copy(CATALOGUE, tmp_path)
    save(tmp_path / "flow.toml", 'catalogues = ["catalogue.json"]\n')
    return tmp_path


async def ask_everything(document, index):
    """Each range of an answer has to be one of the text."""
    editor, at, whole = document.editor, document.position(index), document.range()
    found = list(await document.diagnostics())
    for feature in ("definition", "typeDefinition", "documentHighlight"):
        found += await document.ask(feature, position=at) or ()
    found += await document.ask("references", position=at, context=lsp.ReferenceContext(True)) or ()
    found += filter(None, [await document.ask("hover", position=at)])
    await document.ask("signatureHelp", position=at)
    if offered := await document.ask("completion", position=at):
        for edit in (item.text_edit for item in offered.items[:1]):
            span = getattr(edit, "range", None) or edit.replace
            assert span.start <= at <= span.end
            assert span.start.line == span.end.line
    for item in await document.ask("prepareCallHierarchy", position=at) or ():
        await editor.ask("callHierarchy/incomingCalls", lsp.CallHierarchyIncomingCallsParams(item))
        await editor.ask("callHierarchy/outgoingCalls", lsp.CallHierarchyOutgoingCallsParams(item))
    try:
        if await document.ask("prepareRename", position=at):
            await document.ask("rename", position=at, new_name="renamed")
    except JsonRpcException as refusal:
        assert refusal.code == lsp.LSPErrorCodes.RequestFailed
    line = lsp.Range(lsp.Position(at.line, 0), at)
    for span in (line, whole):
        await document.ask("codeAction", range=span, context=lsp.CodeActionContext([]))
    for symbol in await document.ask("documentSymbol") or ():
        for each in (symbol, *(symbol.children or ())):
            assert each.name.strip()
            assert each.range.start <= each.selection_range.start
            assert each.selection_range.end <= each.range.end
            found.append(each)
    for lens in await document.ask("codeLens") or ():
        found.append(await editor.ask(lsp.CODE_LENS_RESOLVE, lens))
    found += await document.ask("selectionRange", positions=[at]) or ()
    found += await document.ask("formatting", options=lsp.FormattingOptions(2, True)) or ()
    await document.ask("foldingRange")
    await document.ask("inlayHint", range=whole)
    await document.ask("semanticTokens/full")
    await document.ask("semanticTokens/range", range=line)
    await editor.symbols("a")
    for each in found:
        if getattr(each, "uri", document.uri) == document.uri:
            assert document.index(each.range.start) <= document.index(each.range.end)


@pytest.mark.parametrize("host", ["flow", "py"])
@pytest.mark.parametrize("path", REALISTIC, ids=lambda path: path.stem)
async def test_typing(editor, root, path, host):
    random, text, end = Random(path.name + host), path.read_text(encoding="utf-8"), ""
    if host == "py":
        text, quotes, rest = in_python(
            text.replace("\\", "\\\\").replace('"""', r"\"\"\"")
        ).rpartition('"""')
        end = quotes + rest
    document = editor.open(root / f"typed.{host}", end)
    for index, character in enumerate(text):
        document.change(index, index, character)
        if random.random() < SHARE:
            await ask_everything(document, index + 1)
    assert [each for each in await document.diagnostics() if each.severity <= 2] == []


async def test_random_edits_end_in_the_findings_of_flow_check(editor, root):
    random, documents = Random(5), []
    for path in REALISTIC:
        document = editor.open(root / path.name, path.read_text(encoding="utf-8"))
        documents.append(document)
        for _ in range(4):
            text = edited(random, document.text)
            index = sum(1 for _ in takewhile(bool, map(eq, text, document.text)))
            document.change(index, len(document.text), text[index:])
            if random.random() < 50 * SHARE:
                await ask_everything(document, index)
        save(root / path.name, document.text)
    command = [Path(sys.executable).with_name("flow-check"), "--format", "concise"]
    report = subprocess.run(command, cwd=root, capture_output=True, encoding="utf-8").stdout
    shown = [
        (path.name, str(each.range.start.line + 1), each.code)
        for path, document in zip(REALISTIC, documents, strict=True)
        for each in await document.diagnostics()
    ]
    assert len(shown) > len(REALISTIC)
    assert sorted(shown) == sorted(re.findall(r"^(.+?):(\d+):.*\[(.+)]$", report, re.MULTILINE))
