"""Commands in a client that declares nothing. `tests/editors/test_lsp4j.py` has capable ones."""

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from tests.server.editor import until

pytestmark = pytest.mark.asyncio(loop_scope="session")

TEXT = "flow a {\n  in name: string required\n  out said: string\n  «nmae» -> said\n}\n"


async def said_after(editor, command, *arguments):
    editor.client.messages.clear()
    await editor.execute(lsp.Command("", command, arguments=list(arguments)))
    await until(lambda: editor.client.messages)
    return editor.client.messages[0].message


async def test_a_code_action_is_a_command_that_edits_only_the_text_it_was_made_for(
    bare_editor, tmp_path
):
    document = bare_editor.open(tmp_path / "a.flow", TEXT)
    context = lsp.CodeActionContext([])
    fix, *_ = await document.ask("codeAction", range=document.marked[0], context=context)
    await bare_editor.execute(fix)
    asked = await bare_editor.asked(lsp.WORKSPACE_APPLY_EDIT)
    document.apply(asked.edit.changes[document.uri])
    await document.comes_to_have()
    with pytest.raises(JsonRpcException, match="has changed"):
        await bare_editor.execute(fix)


async def test_run_needs_a_saved_file_and_names_the_inputs(bare_editor, tmp_path):
    document = bare_editor.open(tmp_path / "my a.flow", TEXT)
    said = await said_after(bare_editor, "flow.run", document.uri, "a")
    assert said.endswith(f"{tmp_path}: flow run 'my a.flow' --flow=a --input=name=VALUE")
    document.replace("nmae", "name")
    with pytest.raises(JsonRpcException, match="Save the file"):
        await said_after(bare_editor, "flow.run", document.uri, "a")


async def test_a_failed_run_says_why(bare_editor, tmp_path):
    document = bare_editor.open(tmp_path / "a.flow", 'flow {\n  fail internal "no tea"\n}\n')
    said = await said_after(bare_editor, "flow.run", document.uri, None)
    assert said.startswith("The program failed")
    assert "no tea" in said


async def test_the_graph_and_the_references_are_named_in_a_message(bare_editor, tmp_path):
    document = bare_editor.open(tmp_path / "a.flow", TEXT)
    assert (await said_after(bare_editor, "flow.graph", document.uri, "a", 0)).endswith(".html")
    place = lsp.Location(document.uri, document.marked[0])
    said = await said_after(
        bare_editor, "flow.showReferences", document.uri, place.range.start, [place]
    )
    assert said == "1 reference: a.flow:4"
