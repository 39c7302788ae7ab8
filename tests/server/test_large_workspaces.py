"""Work that must not be done. It is counted in a server in this process, and never timed."""

import json
import os
import re
import tracemalloc
from threading import Thread

import pytest

from flow_lsp.ide.completion.completions import offers
from flow_lsp.ide.hover import hover
from flow_lsp.ide.trees import descendants
from flow_lsp.rules.checker import Checker
from flow_lsp.server.handlers import new_server
from tests.ide.marked import ACTIONS, AROUND, Scene
from tests.server.editor import capable, save, started
from tests.server.test_protocol import HELLO, URI, Transcript, change, framed, notice, request

STEPS = "".join(f"  s{n} = run read_file(path: name)\n  s{n}.lines -> said\n" for n in range(1200))
LARGE = f"flow a {{\n  in name: string required\n  out said: string stream\n{STEPS}  %s\n}}\n"


def test_keystrokes_in_a_large_flow_share_a_check_and_requests_do_not_wait(monkeypatch):
    whole, check = [], Checker.check

    def counted(self, source, env):
        whole.extend([source] * (b"s1.lines" in source and b"s2.lines" in source))
        return check(self, source, env)

    monkeypatch.setattr(Checker, "check", counted)
    document = {"uri": URI, "languageId": "flow", "version": 1, "text": LARGE % ""}
    messages = [HELLO, notice("textDocument/didOpen", {"textDocument": document})]
    messages.append(request("first", "textDocument/foldingRange", {"textDocument": {"uri": URI}}))
    typed = "s5.lines | map upper"
    for length in range(1, len(typed) + 1):
        at = {"textDocument": {"uri": URI}, "position": {"line": 2403, "character": 2 + length}}
        messages += [change(1 + length, LARGE % typed[:length])]
        for feature in ("completion", "hover", "semanticTokens/full"):
            messages += [request(f"{feature} {length}", f"textDocument/{feature}", at)]
    reading, writing = os.pipe()
    with open(reading, "rb") as incoming, open(writing, "wb") as outgoing:
        said = Transcript('"id": "semanticTokens/full 20"', outgoing.close)
        Thread(target=lambda: (outgoing.write(framed(messages)), outgoing.flush())).start()
        new_server().serve(incoming, said)
    bodies = re.split(rb"Content-Length:.*?\r\n\r\n", said.getvalue(), flags=re.S)[1:]
    answers = {each["id"]: each for each in map(json.loads, bodies) if "id" in each}
    assert len(whole) <= 3
    assert "lines" in [item["label"] for item in answers["completion 3"]["result"]["items"]]
    assert "string" in answers["hover 8"]["result"]["contents"]["value"]
    assert list(answers)[-2:] == ["hover 20", "semanticTokens/full 20"]
    assert answers["semanticTokens/full 20"]["result"]["data"]


@pytest.mark.asyncio(loop_scope="session")
async def test_the_findings_of_a_large_flow_follow_its_edits(editor, tmp_path):
    document = editor.open(tmp_path / "a.flow", LARGE % "x = run tidy()\n  x.b -> said")
    save(tmp_path / "b.flow", "flow tidy {\n}\n")
    await document.comes_to_have("name.unknown-port")
    document.replace("x.b", "name")
    await document.comes_to_have()


def test_an_excerpt_answers_as_the_whole_flow_does(tmp_path, monkeypatch):
    monkeypatch.setattr("flow_lsp.ide.files._SLOW_BYTES", 0)
    lines = """search.hits -> spare
      let hit = spare
      for each in (orders | first 2) {
        let sku = each.sku
        if hit.score > 1 { strformat("%s", sku, first.size) -> report }
      }"""
    made = Scene(tmp_path, {"a.flow": AROUND % lines, "actions.py": ACTIONS})
    words = [node for node in descendants(made.file.documents()[0].root) if node.type == "word"]
    for offset in (word.start_byte for word in words):
        whole, part = made.file.cursor(offset), made.file.excerpt_cursor(offset)
        told = [each and (each.place, each.help.markdown) for each in map(hover, (whole, part))]
        assert told[0] == told[1]
        labels = [
            {item.label for item in each.items} for each in map(offers, (whole, part)) if each
        ]
        assert labels[:1] == labels[1:]
    assert len(part.document.text.split()) < len(whole.document.text.split())


@pytest.mark.parametrize(
    ("path", "matters"),
    [
        *[(path, False) for path in ("node_modules/a/b.js", "node_modules/a/package.json")],
        *[(path, False) for path in ("build/a.py", "src/build/new/a.flow", "src/a_gen.py")],
        *[(path, False) for path in ("old/a.flow", "env/lib/a.py", "data.json", "node_modules")],
        (".venv/lib/python3/site-packages/other/__init__.py", False),
        (".venv/lib/python3/site-packages/shop/__init__.py", True),
        *[(path, True) for path in ("src/new/a.flow", "src/.gitignore", "actions.json", "src")],
        ("build/models.py", True),
    ],
)
def test_only_a_change_that_can_matter_is_taken_in(tmp_path, monkeypatch, path, matters):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    files = {
        "a.flow": "flow a {\n  run brew()\n}",
        "src/app.py": "import shop\nfrom build.models import registry\n"
        "@registry.action\ndef f(): ...",
        "build/models.py": "from flow_lsp import ActionRegistry\nregistry = ActionRegistry()",
        "env/pyvenv.cfg": "",
        ".gitignore": "build/\n*_gen.py\n*.json",
        "flow.toml": 'exclude = ["old"]\ncatalogues = ["actions.json"]',
        "actions.json": '{"format": "flow.catalogue/v1", "actions": []}',
    }
    made = Scene(tmp_path, files)
    made.codes()
    assert made.workspace.may_matter(str(tmp_path / path)) == matters


@pytest.mark.asyncio(loop_scope="session")
async def test_a_package_of_actions_is_noticed_when_it_is_installed_and_changed(
    tmp_path, monkeypatch
):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    site = tmp_path / ".venv/lib/python3/site-packages"
    site.mkdir(parents=True)
    save(tmp_path / "flow.toml", "strict = true")
    save(tmp_path / "app.py", "import shop\n")
    async with started(capable(), [tmp_path]) as editor:
        text = 'flow a {\n  s = run web-search(query: "a")\n  s.sum -> _\n}\n'
        document = editor.open(tmp_path / "a.flow", text)
        await document.comes_to_have("name.unknown-action")
        save(site / "shop/__init__.py", ACTIONS)
        await document.comes_to_have("name.unknown-port")
        save(site / "shop/__init__.py", ACTIONS.replace("total", "sum"))
        await document.comes_to_have()


def test_of_a_generated_file_only_what_is_used_is_parsed(tmp_path):
    model = (
        'class M{0}(Base):\n    """One.\nclass = (\n"""\n    size: int = {0}\nT{0} = [\nM{0},\n]\n'
    )
    text = "from pydantic import BaseModel\nclass Base(BaseModel):\n    name: str\n"
    text += "".join(map(model.format, range(6000))) + ACTIONS.replace("typeinfo=Hit", "typeinfo=M7")
    text += f"ROWS = {[[0]] * 60_000}\nActionSchema('rows', inputs=ROWS)\n"
    text += '# language=flow\nSOURCE = "flow b { run nme }"\n'
    flow = """flow a {
      in m: made.M9 required
      s = run web-search(query: m.name)
      s.hits | map it.size + it.sise -> _
    }"""
    Scene(tmp_path, {"a.flow": flow, "made.py": ACTIONS}).codes()
    tracemalloc.start()
    try:
        made = Scene(tmp_path, {"a.flow": flow, "made.py": text})
        (found,) = made.file.diagnostics()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "sise" in found.message
    assert [each.text for each in made.open("made.py").regions] == [b"flow b { run nme }"]
    assert peak < 50 * len(text)
