"""The diagnostics of closed files. Whatever happens, they come to be those of `flow-check`."""

import os
import random
import shutil

import pytest
from lsprotocol import types as lsp
from pygls.uris import to_fs_path

from flow_lsp.cli.check_files import FileChecker
from flow_lsp.cli.check_targets import find_targets
from flow_lsp.project.projects import Projects
from tests.server.editor import capable, save, started, until

pytestmark = pytest.mark.asyncio(loop_scope="session")

BROKEN = "flow broken {\n  nothing -> _\n}\n"
APP = """from flow_lsp import ActionRegistry
from models import Order
registry = ActionRegistry()
@registry.action(name="%s")
def find(%s: str) -> Order: ...
"""
MODELS = "from pydantic import BaseModel\nclass Order(BaseModel):\n    %s: int\n"
CALLER = 'flow %s {\n  found = run %s(%s: "a")\n  found.result.%s -> _\n}\n'
LIBRARY = "struct Note { %s: string }\nflow tidy {\n  in %s: Note\n}\n"
USER = 'flow user {\n  run tidy(%s: Note{%s: "a"})\n}\n'
SETTINGS = (
    *("", "strict = true", "markdown = true", 'exclude = ["deep"]'),
    *('ignore = ["unused"]', 'actions = ["app:registry"]'),
)


def shown(editor, *folders):
    return {
        (path, each.range.start.line, each.code, each.message.partition("\n")[0])
        for uri, params in editor.published.items()
        if (path := to_fs_path(uri) or "").startswith(
            tuple(f"{folder}{os.sep}" for folder in folders)
        )
        for each in params.diagnostics
    }


def checked(*folders):
    projects = Projects()
    targets, _ = find_targets(list(map(str, folders)), projects, None, None)
    outcomes = list(
        FileChecker(projects, None, fix=False, unsafe=False).outcomes(targets, may_fork=False)
    )
    return {
        (report.name, report.source.count(b"\n", 0, each.start), each.code, each.full_message)
        for report in (outcome.report for outcome in outcomes)
        for each in report.diagnostics
    }


async def agree(editor, *folders):
    """The names of the files that have findings."""
    wanted = checked(*folders)
    await until(lambda: shown(editor, *folders) == wanted, lambda: shown(editor, *folders) ^ wanted)
    return {os.path.basename(path) for path, *_ in wanted}


def random_texts(choose):
    """A text for each file of a branch."""

    def word():
        return choose(["key", "code"])

    def caller(name):
        return CALLER % (name, choose(["find", "seek"]), word(), word())

    return {
        "app.py": choose(["", "\n"]) + APP % (choose(["find", "seek"]), word()),
        "models.py": MODELS % word(),
        "a.flow": caller("a"),
        "deep/b.flow": caller("b"),
        "host.py": f'A = """{caller("c")}"""\n',
        "host.ts": f"const a = `{caller('d')}`;\n",
        "notes.md": f"```flow\n{caller('e')}```\n",
        "library.flow": LIBRARY % (word(), word()),
        "deep/user.flow": USER % (word(), word()),
        "deep/flow.toml": choose(SETTINGS[:3]),
        "flow.toml": choose(SETTINGS[:-1]),
        ".gitignore": choose(["", "a.flow", "deep/"]),
    }


@pytest.mark.parametrize("seed", range(5))
async def test_after_any_changes_they_are_those_of_flow_check(editor, tmp_path, seed):
    choose = random.Random(seed).choice

    def switch_branch():
        shutil.rmtree(tmp_path / "deep", ignore_errors=True)
        for name, text in random_texts(choose).items():
            (tmp_path / name).unlink(missing_ok=True)
            if choose(range(5)):
                save(tmp_path / name, text)

    def write():
        name, text = choose(list(random_texts(choose).items()))
        save(tmp_path / name, text)

    def edit():
        sources = [
            each for each in random_texts(choose).items() if each[0].endswith(("flow", "py"))
        ]
        name, text = choose(sources)
        document = editor.open(tmp_path / name, text)
        document.change(0, len(text), random_texts(choose)[name])
        if choose([True, False]):
            save(tmp_path / name, document.text)
            editor.client.text_document_did_save(lsp.DidSaveTextDocumentParams(document.id))
        editor.documents.pop().close()

    def move():
        for path in [choose([*sorted(tmp_path.rglob("*.*")), tmp_path / ".git"])]:
            if path.suffix in (".flow", ".py"):
                path.rename(tmp_path / f"moved{path.suffix}")

    def remove():
        (tmp_path / choose(list(random_texts(choose)))).unlink(missing_ok=True)

    switch_branch()
    for _ in range(5):
        for _ in range(choose([1, 1, 3])):
            choose([switch_branch, write, write, edit, edit, move, remove])()
        await agree(editor, tmp_path)


async def test_an_unsaved_parameter_shows_in_closed_flows_and_only_they_are_sent(editor, tmp_path):
    save(tmp_path / "models.py", MODELS % "key")
    save(tmp_path / "a.flow", CALLER % ("a", "find", "key", "key"))
    save(tmp_path / "broken.flow", BROKEN)
    app = editor.open(tmp_path / "app.py", APP % ("find", "key"))
    assert await agree(editor, tmp_path) == {"broken.flow"}
    before = editor.published[(tmp_path / "broken.flow").as_uri()]
    app.replace("key", "code")
    await until(lambda: len(shown(editor, tmp_path)) > 1)
    assert editor.published[before.uri] is before
    editor.documents.pop().close()
    assert await agree(editor, tmp_path) == {"broken.flow"}


async def test_a_lens_in_python_follows_the_open_flows(editor, tmp_path):
    app = editor.open(tmp_path / "app.py", APP % ("find", "key"))
    caller = editor.open(tmp_path / "a.flow", CALLER % ("a", "find", "key", "key"))
    await editor.symbols()
    editor.open(tmp_path / "added.flow", BROKEN)  # It makes the server scan the project again.
    (lens,) = await app.ask("codeLens")
    assert (await editor.ask(lsp.CODE_LENS_RESOLVE, lens)).command.title == "used by 1 flow"
    await editor.asked(lsp.WORKSPACE_INLAY_HINT_REFRESH)
    editor.requests.clear()
    caller.replace("find", "other")
    await editor.asked(lsp.WORKSPACE_INLAY_HINT_REFRESH)
    assert (await editor.ask(lsp.CODE_LENS_RESOLVE, lens)).command.title == "used by 0 flows"


async def test_a_large_closed_file(editor, tmp_path):
    save(tmp_path / "large.flow", "".join(f"flow f{n} {{ 1 -> _ }}\n" for n in range(900)) + BROKEN)
    assert await agree(editor, tmp_path) == {"large.flow"}
    (tmp_path / "large.flow").unlink()
    assert await agree(editor, tmp_path) == set()


async def test_folders_look_in_each_other_and_in_their_projects(editor, tmp_path_factory):
    flows, tools = map(tmp_path_factory.mktemp, ("flows", "tools"))
    save(flows / "sub/a.flow", CALLER % ("a", "find", "key", "code"))
    save(flows / "inner/flow.toml", "")
    save(flows / "inner/user.flow", USER % ("key", "code"))
    save(tools / "app.py", APP % ("find", "key"))
    save(tools / "models.py", MODELS % "key")
    save(tools / "library.flow", LIBRARY % ("key", "key") + "flow read_file {\n}")
    editor.change_folders(added=[flows, tools])
    await agree(editor, flows, tools)
    assert {code for _, _, code, _ in shown(editor, flows)} >= {"flow.form.unknown-field"}
    save(tools / "models.py", MODELS % "code")
    save(tools / "library.flow", LIBRARY % ("code", "key"))
    await agree(editor, flows, tools)
    assert shown(editor, flows) == set()
    editor.change_folders(removed=[tools])
    assert await agree(editor, flows) == {"a.flow", "user.flow"}
    editor.change_folders(removed=[flows])
    await until(lambda: not shown(editor, flows, tools))


async def test_an_option_limits_them_to_open_files(tmp_path):
    save(tmp_path / "closed.flow", BROKEN)
    async with started(capable(), [tmp_path], options={"diagnostics": "openFiles"}) as editor:

        def configure(value):
            params = lsp.DidChangeConfigurationParams({"flow": {"diagnostics": value}})
            editor.client.workspace_did_change_configuration(params)

        document = editor.open(tmp_path / "open.flow", BROKEN)
        await document.comes_to_have("name.unknown")
        document.close()
        await until(lambda: not shown(editor, tmp_path))
        configure("workspace")
        assert await agree(editor, tmp_path) == {"closed.flow", "open.flow"}
        configure("openFiles")
        await until(lambda: not shown(editor, tmp_path))
        configure("all")
        await until(lambda: editor.client.messages)
        assert "diagnostics" in editor.client.messages[0].message
