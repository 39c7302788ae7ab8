"""Whatever changes between two runs, the cache gives what `--no-cache` gives."""

import json
import os
import random
import shutil
import time
from contextlib import suppress
from pathlib import Path

import pytest

from flow_lsp.cli import check_files
from flow_lsp.cli.check import main
from flow_lsp.project import file_memo
from flow_lsp.report.formats import FORMATS
from tests.cli.commands import MISSPELT, SEMICOLON, save

SETTLED_SECONDS = 0.012  # More than a tick of the clock that stamps files.


def calling(action, port="result", name="main"):
    return f"flow {name} {{\n  out o: string\n  s = run {action}()\n  s.{port} -> o\n}}\n"


def giving(name, port="result", kind="string", value='"x"'):
    return f"flow {name} {{\n  out {port}: {kind}\n  {value} -> {port}\n}}\n"


def reading(kind, field):
    return f"flow reads {{\n  in x: {kind} required\n  out o: string\n  x.{field} -> o\n}}\n"


def struct(name, field, kind="string"):
    return f"struct {name} {{\n  {field}: {kind} required\n}}\n"


def action(name, returns="str", above=""):
    head = f"from flow_lsp import ActionRegistry\n{above}\nregistry = ActionRegistry()\n"
    return f"{head}@registry.action\ndef {name}() -> {returns}: ...\n"


def model(field):
    return f"from pydantic import BaseModel\nclass Item(BaseModel):\n    {field}: str\n"


def catalogue(name, port):
    entry = {
        "name": name,
        "outputs": [{"name": port, "type": "string"}],
        "origin": {"file": "made.py", "line": 3},
    }
    return json.dumps({"format": "flow.catalogue/v1", "actions": [entry]})


def in_string(flow):
    return f'SOURCE = """\n{flow}"""\n'


class Link(str):
    """A symbolic link to this path."""


NEEDS_A_VALUE = (
    "flow top {\n  out o: number\n  s = run middle()\n  let n = s.result\n  n + 1 -> o\n}\n"
)
MIDDLE = "flow middle {\n  out result: number\n  s = run deep()\n  s.result -> result\n}\n"
SITE = "app/.venv/lib/python3/site-packages"

# The states of each path. None is its absence. Many differ without differing in size.
STATES = {
    "app/plain.flow": [MISSPELT, SEMICOLON, b"\xff", None],
    "app/calls_flow.flow": [calling("helper"), calling("helpre"), calling("helper", "answer")],
    "app/calls_misspelt.flow": [calling("hleper")],
    "app/lib/helper.flow": [
        *(giving("helper"), giving("helper", "answer"), giving("helpre"), None),
        *(giving("helper").replace("\n}", ";\n}"), "\n" + giving("helper")),
    ],
    "app/other/helper.flow": [None, giving("helper"), Link("../lib/helper.flow")],
    "app/top.flow": [NEEDS_A_VALUE],
    "app/middle.flow": [MIDDLE, None],
    "app/deep.flow": [
        giving("deep", kind="number", value=value) for value in ("1", "[1] | where it > 1")
    ],
    "app/reads_struct.flow": [reading("Order", "line.sku"), reading("Ordre", "line")],
    "app/calls_ordered.flow": [calling("ordered", "result.line.sku")],
    "app/ordered.flow": ["flow ordered {\n  out result: Order\n}\n"],
    "app/order.flow": [struct("Order", "line", "Line"), struct("Ordre", "line"), None],
    "app/line.flow": [struct("Line", "sku"), struct("Line", "ean"), None],
    "app/spare.flow": [struct("Spare", "a") + giving("spare")],
    "app/names_spare.flow": [None, reading("Spare", "a"), giving("fetch")],
    "app/calls_python.flow": [calling("fetch"), calling("fetch", "result.sku"), calling("fetsh")],
    "app/calls_item.flow": [calling("item", "result.ean")],
    "app/calls_installed.flow": [calling("bought")],
    "app/calls_string.flow": [calling("inline")],
    "app/calls_script.flow": [calling("scripted")],
    "app/calls_theirs_too.flow": [calling("theirs", "result.size")],
    "app/calls_listed.flow": [calling("listed")],
    "app/calls_neighbour.flow": [calling("remote") + calling("theirs", "result.size", "second")],
    "app/reads_model.flow": [reading("Item", "sku"), reading("models.Item", "sku")],
    "app/acts.py": [action("fetch"), action("fetch", "int"), action("fetsh"), "def (", None],
    "app/sub/models/notes.txt": [None, "A folder hides the module of its name."],
    "app/sub/items.py": [action("item", "Item", "from models import Item"), None],
    "app/models.py": [model("sku"), model("ean"), None],
    "app/models/__init__.py": [None, model("isbn")],
    "app/imports.py": ["import shop\n", "import shoe\n"],
    f"{SITE}/shop.py": [action("bought"), action("bought", "int"), None],
    f"{SITE}/extra.pth": [None, "../../../../../editable\n"],
    "editable/shoe.py": [action("bought", "bytes")],
    "app/host.py": [
        *(in_string(giving("inline")), in_string(giving("inline", "answer"))),
        *(in_string(calling("fetch")), "SOURCE = 1\n", None),
    ],
    "app/host.js": [None, f"const source = `\n{giving('scripted')}`;\n"],
    "app/notes.md": [f"```flow\n{MISSPELT}```\n", "Nothing.\n"],
    "app/data/actions.json": [
        *(catalogue("listed", "result"), catalogue("listed", "answer")),
        *(catalogue("lister", "result"), "{"),
    ],
    "app/made.py": [None, ""],
    "app/.gitignore": [None, "lib/\n", "models.py\nacts.py\n"],
    "app/lib/flow.toml": [None, 'exclude = ["*"]\n'],
    "app/flow.toml": [
        *("", "strict = true\n", "markdown = true\n", 'ignore = ["name"]\n', "strict = 3\n"),
        *('catalogues = ["data/actions.json"]\n', 'actions = ["acts:registry"]\n'),
        *('exclude = ["lib"]\n', 'sources = ["acts.py"]\n', 'target = "a11"\n'),
        '[per-file-ignores]\n"plain.flow" = ["name"]\n',
        '[per-file-ignores]\n"other.flow" = ["name"]\n',
        '[severity]\nname = "warning"\n',
    ],
    "next/flow.toml": ["", 'catalogues = ["../app/data/actions.json"]\n', "?"],
    "next/remote.py": [action("remote"), action("remote", "int"), None],
    "next/theirs.flow": ["flow theirs {\n  out result: Box\n}\n", giving("theirs", "answer")],
    "next/box.flow": [struct("Box", "size"), struct("Box", "mass")],
    "known.json": ['{"format": "flow.baseline/v1", "files": {}}'],
}
ARGUMENTS = [
    *[["app"], ["app", "next"]] * 4,
    ["app/calls_python.flow", "app/top.flow"],
    ["app", "--strict"],
    ["app", "--catalogue", "app/data/actions.json"],
    ["app", "--baseline", "known.json"],
    ["app", "--diff", "--unsafe-fixes"],
]


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setattr(file_memo, "SETTLED_NANOSECONDS", SETTLED_SECONDS * 1e9)
    os.makedirs(SITE)
    for path, states in STATES.items():
        put(path, states[0])
    return lambda *arguments: (main(arguments), *capfd.readouterr())


def put(path, state):
    """A file that is rewritten keeps its inode and its modification time."""
    file = Path(path)
    if state is None or isinstance(state, Link) or file.is_symlink():
        file.unlink(missing_ok=True)
        with suppress(OSError):
            file.parent.rmdir()
    if isinstance(state, Link):
        file.parent.mkdir(exist_ok=True)
        file.symlink_to(state)
    elif state is not None:
        save(".", {path: state})
        os.utime(path, (10**9, 10**9))


def assert_same(run, *arguments):
    cached = run(*arguments)
    assert cached == run(*arguments, "--no-cache")
    return cached


CHANGES = [(path, "--no-strict") for path in STATES if len(STATES[path]) > 1]


@pytest.mark.parametrize(("path", "flag"), [*CHANGES, ("app/lib/helper.flow", "--strict")])
def test_each_change_is_noticed(run, path, flag):
    arguments = ["app", "next", flag]
    if path in ("app/data/actions.json", "app/made.py"):
        put("app/data/actions.json", catalogue("listed", "answer"))
        arguments += ["--catalogue", "app/data/actions.json"]
    put("app/imports.py", "import shoe\n" if path.endswith(".pth") else "import shop\n")
    put("app/flow.toml", "markdown = true\n")
    time.sleep(SETTLED_SECONDS)
    results = {run(*arguments)}
    for state in STATES[path][1:] + STATES[path][:1]:
        put(path, state)
        time.sleep(SETTLED_SECONDS)
        results.add(assert_same(run, *arguments))
    assert len(results) > 1


@pytest.mark.parametrize("seed", range(4))
def test_any_series_of_changes(run, monkeypatch, seed):
    if seed % 2:
        monkeypatch.setattr(check_files, "_BYTES_PER_PROCESS", 64)
    rng = random.Random(seed)
    for _ in range(20):
        for path in rng.sample(list(STATES), rng.choice([1, 1, 2, 5])):
            put(path, rng.choice(STATES[path]))
        if rng.random() < 0.1:
            run("app", "--write-baseline", "known.json")
        if rng.random() < 0.7:
            time.sleep(SETTLED_SECONDS)
        assert_same(run, *rng.choice(ARGUMENTS), "--format", rng.choice(FORMATS + ("text",) * 7))


def test_fixing_gives_the_same_files(run, tmp_path):
    def fixed(*flags):
        put("app/plain.flow", SEMICOLON)
        put("app/calls_flow.flow", calling("helpre"))
        put("app/lib/helper.flow", giving("helper").replace("\n}", ";\n}"))
        run("app")
        result = run("app", "--fix", "--unsafe-fixes", *flags)
        return result, {path: path.read_bytes() for path in Path("app").rglob("*.flow")}

    shutil.copytree("app", "before")
    cached = fixed()
    assert b";" not in cached[1][Path("app/plain.flow")]
    assert_same(run, "app")
    shutil.copytree("before", "app", dirs_exist_ok=True)
    assert fixed("--no-cache") == cached


def test_a_file_that_is_checked_in_parts_rests_on_what_each_part_read(run):
    filler = [f"# {'x' * 33000}\n{giving(f'filler{n}')}" for n in range(4)]
    for place in range(2):
        parts = [*filler[: place + 1], calling("item", "result.sku"), *filler[place + 1 :]]
        put("app/large.flow", "".join(parts))
        for field, status in ("sku", 0), ("ean", 1):
            put("app/models.py", model(field))
            assert assert_same(run, "app/large.flow")[0] == status
