"""`flow run` on a flow in a host file, and the `--actions` that its messages suggest."""

import re
import shlex

import pytest

from flow_lsp.cli.main import main
from tests.cli.commands import command, save

IMPORT = "from flow_lsp import ActionRegistry\n"
HALVE = "async def halve(n: int) -> int:\n    return n // 2\n"
DOUBLE = "async def double(n: int) -> int:\n    return n * 2\n"
PLAIN = f"{IMPORT}registry = ActionRegistry()\n@registry.action\n"
MAIN = "flow main {\n  out m: integer\n  8 | map halve(it) -> m\n}\n"
INDENTED = "".join(f"    {line}\n" for line in f"@registry.action\n{HALVE}".splitlines())

LAYOUTS = {
    "one of two registries": {
        "my tools/it's.py": f"{IMPORT}a = ActionRegistry()\n"
        f"b = ActionRegistry()\n@b.action\n{HALVE}"
    },
    "a factory": {
        "tools.py": f"{IMPORT}def build():\n    registry = ActionRegistry()\n"
        f"{INDENTED}    return registry\n"
    },
    "a function that fills the registry of another module": {
        "shop/__init__.py": "",
        "shop/tools.py": f"def add_to(registry):\n{INDENTED}",
        "shop/app.py": f"{IMPORT}from .tools import add_to\nhub = ActionRegistry()\nadd_to(hub)\n",
    },
    "an imported registry": {
        "core.py": f"{IMPORT}registry = ActionRegistry()\n",
        "tools.py": f"from core import registry\n@registry.action\n{HALVE}",
    },
    "two modules of one name, which the standard library has too": {
        "a/json.py": PLAIN + HALVE,
        "b/json.py": PLAIN + DOUBLE,
        "main.flow": MAIN.replace("8 |", "4 | map double(it) |"),
    },
}


@pytest.fixture
def refusal(tmp_path, monkeypatch, capfd):
    """What a run without flags says. It imports nothing, so it needs no process of its own."""
    monkeypatch.chdir(tmp_path)

    def refusal(files):
        save(tmp_path, {"flow.toml": "", "main.flow": MAIN, **files})
        assert main(["run", "main.flow"]) == 1
        return capfd.readouterr().err

    return refusal


@pytest.mark.parametrize("files", LAYOUTS.values(), ids=LAYOUTS)
def test_the_suggested_flags_work_as_printed(refusal, tmp_path, files):
    flags = shlex.split(re.search("add `(--actions .*?)`", refusal(files))[1])
    ran = command("flow", "run", "main.flow", *flags, cwd=tmp_path)
    assert ran.stdout == "m: 4\n", ran.stderr


def test_no_flag_is_suggested_for_a_registry_that_cannot_be_imported(refusal):
    tools = f"{IMPORT}def serve(port):\n    registry = ActionRegistry()\n{INDENTED}"
    assert "tools.py declares it, so name the registry" in refusal({"tools.py": tools})


HOST = '''\
raise SystemExit("The host is not run.")
FIRST = """
    flow first {
      out said: string
      step = run second(word: "one")
      step.said -> said
    }
"""
SECOND = """flow second {
  in word: string default "two"
  out said: string
  word -> said
}"""
AGAIN = """
    flow first {
      fail internal "the other one"
    }
"""
BROKEN = """flow broken {\\n  nothing -> nowhere\\n}"""
COMPUTED = f"""
    flow computed {{
      out said: string
      "{FIRST}" -> said
    }}
"""
'''
PAGE = """\
```flow
struct Order { price: decimal required }
```

1. Then:

   ```flow
   flow price {
     out due: decimal
     let order = Order{price: "1.10" as decimal}
     order.price -> due
   }
   ```
"""


@pytest.mark.parametrize(
    ("words", "status", "shown"),
    [
        ("app.py", 0, "said: one"),
        ("app.py --flow second", 0, "said: two"),
        ("app.py:15 --flow first", 1, "app.py:16:7"),
        ("app.py --flow broken", 1, "app.py:"),
        ("app.py --flow computed", 2, "only that program can run it"),
        ("app.py --flow third", 2, "there is no flow `third`, only `first`, `second`"),
        ("app.py:1", 2, "app.py:1: there is no flow to run"),
        ("page.md", 0, "due: 1.10"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_flow_in_a_host_file_runs_alone(
    tmp_path, monkeypatch, capfd, words, status, shown, newline
):
    (tmp_path / "flow.toml").touch()
    (tmp_path / "app.py").write_text(HOST, newline=newline)
    (tmp_path / "page.md").write_text(PAGE, newline=newline)
    monkeypatch.chdir(tmp_path)
    ended = main(["run", *words.split()])
    printed = "".join(capfd.readouterr())
    assert (ended, shown in printed) == (status, True), printed
