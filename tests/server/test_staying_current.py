"""Changes on disk and in other documents. Unless it says so, a test's editor watches no files."""

import asyncio
import json

import pytest
from lsprotocol import types as lsp

from tests.ide.marked import ACTIONS
from tests.server.editor import capable, save, started, until

pytestmark = pytest.mark.asyncio(loop_scope="session")

CALLER = "flow main {\n  found = run %s\n  found.extra -> _\n}\n"
LIBRARY = "flow tidy {\n  out plain: integer\n  1 -> plain\n}\n"


def catalogue(port):
    action = {"name": "brew", "outputs": [{"name": port, "type": "string"}]}
    return json.dumps({"format": "flow.catalogue/v1", "actions": [action]})


async def test_a_port_added_to_an_action_clears_the_error(editor, tmp_path):
    save(tmp_path / "actions.py", ACTIONS)
    document = editor.open(tmp_path / "a.flow", CALLER % 'web-search(query: "a")')
    await document.comes_to_have("name.unknown-port")
    save(tmp_path / "actions.py", ACTIONS.replace('"total"', '"extra"'))
    await document.comes_to_have()
    await until(lambda: lsp.WORKSPACE_INLAY_HINT_REFRESH in dict(editor.requests))


@pytest.mark.parametrize(
    ("name", "text", "call", "port"),
    [
        ("library.flow", LIBRARY, "tidy()", "plain"),
        ("library.ts", f"const a = `{LIBRARY}`", "tidy()", "plain"),
        ("actions.py", ACTIONS, 'web-search(query: "a")', "total"),
    ],
    ids=["flow", "string", "action"],
)
async def test_unsaved_text_counts_until_it_is_closed(editor, tmp_path, name, text, call, port):
    other = editor.open(tmp_path / name, text)
    document = editor.open(tmp_path / "a.flow", CALLER % call)
    await document.comes_to_have("name.unknown-port")
    other.change(0, len(other.text), other.text.replace(port, "extra"))
    await document.comes_to_have()
    other.close()
    await document.comes_to_have("name.unknown-port")


async def test_a_file_that_comes_and_goes(editor, tmp_path):
    document = editor.open(tmp_path / "a.py", f'A = """{CALLER % "tidy()"}"""')
    await document.comes_to_have("name.unchecked-action")
    save(tmp_path / "new/library.flow", LIBRARY)
    await document.comes_to_have("name.unknown-port")
    assert await editor.symbols("tidy") == ["tidy"]
    (tmp_path / "new/library.flow").unlink()
    await document.comes_to_have("name.unchecked-action")
    assert await editor.symbols("tidy") == []


async def test_the_configuration_is_that_of_flow_check(editor, tmp_path):
    save(tmp_path / "actions.json", catalogue("cup"))
    document = editor.open(tmp_path / "a.flow", CALLER % "brew()")
    await document.comes_to_have("name.unchecked-action")
    settings = '[tool.flow]\ncatalogues = ["actions.json"]\n'
    save(tmp_path / "pyproject.toml", f'{settings}severity = {{"name.unknown-port" = "warning"}}')
    await document.comes_to_have("name.unknown-port")
    assert (await document.diagnostics())[0].severity == lsp.DiagnosticSeverity.Warning
    save(tmp_path / "pyproject.toml", f'{settings}per-file-ignores = {{"a.flow" = ["name"]}}')
    await document.comes_to_have()


@pytest.mark.parametrize("name", ["flow.toml", "actions.json"])
async def test_broken_settings_are_named_once_and_can_be_mended(editor, tmp_path, name):
    files = {"flow.toml": 'catalogues = ["actions.json"]', "actions.json": catalogue("cup")}
    for each, text in (files | {name: "{ broken"}).items():
        save(tmp_path / each, text)
    document = editor.open(tmp_path / "a.flow", CALLER % "brew()" + "flow b { nme -> _ }")
    await document.comes_to_have("name.unknown")
    document.replace("nme", "1")
    await document.comes_to_have()
    (complaint,) = editor.client.messages
    assert name in complaint.message
    assert "\n" not in complaint.message
    save(tmp_path / name, files[name])
    await document.comes_to_have("name.unknown-port")


async def test_each_folder_has_its_own_actions(editor, tmp_path_factory):
    one, two = map(tmp_path_factory.mktemp, ("one", "two"))
    save(one / "library.flow", LIBRARY)
    save(two / "library.flow", LIBRARY.replace("plain", "extra"))
    editor.change_folders(added=[one, two])
    assert await editor.symbols("tidy") == ["tidy", "tidy"]
    first, second = (editor.open(each / "a.flow", CALLER % "ti<|>dy()") for each in (one, two))
    await first.comes_to_have("name.unknown-port")
    await second.comes_to_have()
    changes = (await first.ask("rename", new_name="neat")).document_changes
    assert {each.text_document.uri.rpartition("/")[0] for each in changes} == {one.as_uri()}
    first.close()
    editor.change_folders(removed=[one])
    assert await editor.symbols("tidy") == ["tidy"]
    editor.change_folders(removed=[two])


async def test_an_editor_that_watches_a_large_project(tmp_path):
    for number in range(1500):
        save(tmp_path / f"{number}.flow", LIBRARY.replace("tidy", f"tidy{number}"))
    capabilities = capable()
    capabilities.workspace.did_change_watched_files = lsp.DidChangeWatchedFilesClientCapabilities(
        dynamic_registration=True
    )
    async with started(capabilities, [tmp_path]) as editor:
        document = editor.open(tmp_path / "a.flow", CALLER % "tidy7()")
        await document.comes_to_have("name.unknown-port")
        assert await editor.symbols("tidy1499") == ["tidy1499"]
        first, *_, last = next(iter(editor.client.progress_reports.values()))
        assert (first.title, last.kind) == ("Indexing flows", "end")

        (registration,) = dict(editor.requests)[lsp.CLIENT_REGISTER_CAPABILITY].registrations
        assert {"globPattern": "**/*.flow"} in registration.register_options["watchers"]
        save(tmp_path / "7.flow", LIBRARY.replace("tidy", "tidy7").replace("plain", "extra"))
        event = lsp.FileEvent((tmp_path / "7.flow").as_uri(), lsp.FileChangeType.Changed)
        editor.client.workspace_did_change_watched_files(lsp.DidChangeWatchedFilesParams([event]))
        document.change(0, 0, "\n")
        assert await document.diagnostics() == []


async def test_a_folder_that_is_replaced_is_still_watched(editor, tmp_path):
    save(tmp_path / "lib/library.flow", LIBRARY)
    document = editor.open(tmp_path / "a.flow", CALLER % "tidy()")
    await document.comes_to_have("name.unknown-port")
    (tmp_path / "lib/library.flow").unlink()
    (tmp_path / "lib").rmdir()
    (tmp_path / "lib").mkdir()
    await document.comes_to_have("name.unchecked-action")
    save(tmp_path / "lib/library.flow", LIBRARY)
    await document.comes_to_have("name.unknown-port")


async def test_the_target_of_a_link_is_watched(editor, tmp_path, tmp_path_factory):
    target = tmp_path_factory.mktemp("elsewhere") / "library.txt"
    save(target, LIBRARY)
    (tmp_path / "library.flow").symlink_to(target)
    document = editor.open(tmp_path / "a.flow", CALLER % "tidy()")
    await document.comes_to_have("name.unknown-port")
    save(target, LIBRARY.replace("plain", "extra"))
    await document.comes_to_have()


async def test_a_busy_log_file_does_not_keep_a_project_from_being_watched(tmp_path):
    one, two = tmp_path / "one", tmp_path / "two"
    for folder in (one, two):
        save(folder / "flow.toml", "")
        save(folder / "library.flow", LIBRARY)

    async def log():
        while True:
            save(one / "server.log", "a line")
            await asyncio.sleep(0.01)

    async with started(capable(), [one]) as editor:
        first = editor.open(one / "a.flow", CALLER % "tidy()")
        await first.comes_to_have("name.unknown-port")
        save(one / "library.flow", LIBRARY.replace("plain", "extra"))
        await first.comes_to_have()
        logging = asyncio.create_task(log())
        try:
            second = editor.open(two / "a.flow", CALLER % "tidy()")
            await second.comes_to_have("name.unknown-port")
            save(two / "library.flow", LIBRARY.replace("plain", "extra"))
            await second.comes_to_have()
        finally:
            logging.cancel()
