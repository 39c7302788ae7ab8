"""An existing file is replaced only by whole content, however that content travels."""

import asyncio
from types import SimpleNamespace

import pytest

from flow_lsp import RunOptions, flow
from flow_lsp.runtime.actions.tools import call_tool
from flow_lsp.runtime.compiler import early_readers
from tests.actions.calling import fails
from tests.remote.hosts import session_with

HELPERS = """
flow relay { in s: any stream
  out o: any stream
  s -> o }
flow load { in path: string
  out o: string
  f = try run read_file(path: path)
  f.text -> o }
flow save { in s: any stream
  run write_file(path: "kept", content: s) }
"""
SPAWN = 'p = run spawn_process(program: "sh", arguments: ["-c", script])\np.exit_code -> _'
SOURCES = {
    "program": (f"{SPAWN}\np.stdout_lines -> s", "echo new", "echo half; sleep 0.05; exit 3"),
    "try call": ("f = try run read_file(path: script)\nf.lines -> s", "good", "bad"),
    "try block": ("try {\nf = run read_file(path: script)\nf.lines -> s\n}", "good", "missing"),
    "function": ("script | map load(it) | map trim(text(it)) -> s", "good", "missing"),
    "shell": (
        "c = run shell_execute(command: script)\nc.output_lines -> s",
        "echo new; exit",
        "echo half; false",
    ),
    "truncated": (
        'p = run spawn_process(program: "sh", arguments: ["-c", script], '
        "options: {max_output_lines: 1})\np.stdout_lines -> s",
        "echo new",
        "printf 'a\\nb\\n'",
    ),
    "listing": (
        'l = run list_directory(path: ".", options: {match: script, max_entries: 1})\n'
        'l.entries | map "new" -> s',
        "good",
        "*",
    ),
    "try pipe": (
        'm = node()\nif script == "good" { "new" -> m } else { abort m data_loss "cut" }\n'
        "try m -> s",
        "good",
        "bad",
    ),
}
WRITE = 'run write_file(path: "kept", content: n)'
CAT = 'c = run spawn_process(program: "cat", stdin: s)'
ROUTES = {
    "stages": f'n = node()\ns | sort | first 5 | join "" -> n\n{WRITE}',
    "expression": f'n = node()\nstrformat("%s", (s | join "")) -> n\n{WRITE}',
    "let": f'n = node()\nlet a = s | join ""\nlet b = a\nb -> n\n{WRITE}',
    "loop": f"n = node()\nfor line in s {{ line -> n }}\n{WRITE}",
    "loop variable": f'for n in s | join "" {{ {WRITE} }}',
    "pass": f"for n in s {{ {WRITE} }}",
    "pass, in a flow": "for line in s parallel 2 { let a = line\nrun save(s: trim(a)) }",
    "branch": f'n = node()\nif (s | join "") == "new" {{ "new" -> n }}\n{WRITE}',
    "carry": f'n = node()\nrepeat all = "" max 2 {{\nall -> n\nall <- s | join ""\n}}\n{WRITE}',
    "first": f"n = node()\ns | first 1 -> n\n{WRITE}",
    "first, by a let": f"n = node()\nlet a = s\nlet b = a\nb -> n\n{WRITE}",
    "first, in a flow": "r = run relay(s: s | first 1)\nrun save(s: r.o)",
    "flows": "r = run relay(s: s)\nrun save(s: r.o)",
    "program": f"n = node()\n{CAT}\nc.stdout -> n\n{WRITE}",
}


async def run(host, body, script):
    source = f"flow main {{\nin script: string\ns = node()\n{body}\n}}\n{HELPERS}"
    await flow.loads(source)["main"].invoke({"script": script}, registry=host.registry)


@pytest.fixture(autouse=True)
def files(root):
    (root / "good").write_text("new\n")
    (root / "bad").write_bytes(b"half\n\xff")
    (root / "kept").write_text("old")


@pytest.mark.parametrize(
    ("source", "route"),
    [
        *((source, "flows") for source in SOURCES if source != "program"),
        *(("program", route) for route in ROUTES),
    ],
)
async def test_only_whole_content_replaces_a_file(host, root, source, route):
    statements, whole, incomplete = SOURCES[source]
    with fails("FAILED_PRECONDITION", "kept` cannot be replaced by incomplete content: "):
        await run(host, f"{statements}\n{ROUTES[route]}", incomplete)
    assert (root / "kept").read_text() == "old"
    await run(host, f"{statements}\n{ROUTES[route]}", whole)
    assert (root / "kept").read_text() == "new"


async def test_incomplete_content_may_be_appended_or_make_a_new_file(host, root):
    append = 'run write_file(path: "kept", content: p.stdout, options: {append: true})'
    create = 'run write_file(path: "other", content: p.stdout)'
    await run(host, f"{SPAWN}\n{append}\n{create}", "printf half; exit 3")
    assert ((root / "kept").read_text(), (root / "other").read_text()) == ("oldhalf", "half")


async def test_a_write_in_place_keeps_the_file_if_nothing_came(host, root):
    write = 'run write_file(path: "kept", content: p.stdout, options: {atomic: false})'
    with fails("FAILED_PRECONDITION", "`sh` exited with 3"):
        await run(host, f"{SPAWN}\n{write}", "exit 3")
    assert (root / "kept").read_text() == "old"


async def test_a_flow_that_handles_the_failure_may_write_something_else(host, root):
    choose = 'if (status f).ok { f.text -> s } else { "default" -> s }'
    await run(host, f"f = try run read_file(path: script)\n{choose}\nrun save(s: s)", "missing")
    assert (root / "kept").read_text() == "default"
    await run(host, f"{SPAWN}\nrun save(s: p.exit_code)", "exit 3")
    assert (root / "kept").read_text() == "3"


async def test_a_failure_in_one_pass_leaves_the_others_alone(host, root):
    await run(
        host,
        'for path in ["missing", "good"] | flatten {\n'
        'try run write_file(path: "kept", content: path | map load(it))\n}',
        "",
    )
    assert (root / "kept").read_text() == "new\n"


async def test_a_missing_value_replaces_no_file(host, root):
    with fails("INVALID_ARGUMENT", "`content` has null"):
        await run(host, "script | json | map it.text -> s\nrun save(s: s)", '{"Text": "new"}')
    assert (root / "kept").read_text() == "old"


@pytest.mark.parametrize("spawn", [SPAWN, SPAWN.partition("\n")[0]])
async def test_a_program_that_fails_after_its_first_line_replaces_no_file(host, root, spawn):
    with fails("FAILED_PRECONDITION", "`sh` exited with 3"):
        await run(
            host, f"{spawn}\nrun save(s: p.stdout_lines | first 1)", "echo a; sleep .1; exit 3"
        )
    assert (root / "kept").read_text() == "old"


@pytest.mark.parametrize("moment", ["s", "w"])
async def test_the_first_line_of_a_program_that_is_then_stopped_is_whole(host, root, moment):
    stop = f'{{"command": "stop"}} -> p.control_events after {moment}'
    body = f"{SPAWN}\np.stdout_lines | first 1 -> s\nw = run save(s: s)\n{stop}"
    await run(host, body, "echo new; exec sleep 300")
    assert (root / "kept").read_text() == "new"


async def write_with(host, body, **inputs):
    ports = "in note: string\nin job: object\nin lines: string stream\nn = node()"
    source = f"flow main {{\n{ports}\n{body}\n}}\n{HELPERS}"
    await flow.loads(source)["main"].invoke({"lines": ["a"], **inputs}, registry=host.registry)


@pytest.mark.parametrize(
    "body",
    [
        'run write_file(path: "kept")',
        'run write_file(path: "kept", content: note)',
        'run write_file(path: "kept", content: note, options: {atomic: false})',
        'run write_file(path: "kept", content: note) retry 2',
        f"job.text -> n\n{WRITE}",
        f"note | map upper(it) -> n\n{WRITE}",
        f'let first = lines | where it == "b"\nfirst -> n\n{WRITE}',
        "r = run relay(s: note)\nrun save(s: r.o)",
    ],
)
@pytest.mark.parametrize("inputs", [{}, {"note": None}])
async def test_a_value_that_is_absent_empties_no_file(host, root, body, inputs):
    with fails("INVALID_ARGUMENT", "`content` has no value"):
        await write_with(host, body, **inputs)
    assert (root / "kept").read_text() == "old"


@pytest.mark.parametrize(
    ("body", "inputs", "wanted"),
    [
        ("text(note) -> n", {}, ""),
        ("note -> n", {"note": ""}, ""),
        ("lines -> n", {"lines": []}, ""),
        ('note | where it == "b" -> n', {"note": "a"}, ""),
        ("lines | where it == note -> n", {}, ""),
        ("note -> n\nlines -> n", {}, "a"),
        ('default(note, "b") -> n', {}, "b"),
    ],
)
async def test_content_that_is_meant_replaces_a_file(host, root, body, inputs, wanted):
    await write_with(host, f"{body}\n{WRITE}", **inputs)
    assert (root / "kept").read_text() == wanted


async def test_an_absent_value_empties_no_file_on_a_peer(host, root):
    source = 'flow main { in note: string\n call write_file(path: "kept", content: note) }'
    async with session_with(host.registry) as session:
        with fails("INVALID_ARGUMENT", "`content` has no value"):
            await flow.loads(source)["main"].invoke(run_options=RunOptions(peer=session))
    assert (root / "kept").read_text() == "old"


async def test_a_tool_call_without_content_empties_no_file(host, root):
    with fails("INVALID_ARGUMENT", "`content` has no value"):
        await call_tool(host.registry.make_action("write_file"), {"path": "kept", "content": None})
    assert (root / "kept").read_text() == "old"


async def test_a_loop_waits_only_once_for_a_program_that_goes_on(host, root, monkeypatch):
    pauses, sleep = [], asyncio.sleep
    monkeypatch.setattr(early_readers, "_MAX_WAIT_SECONDS", 0.05)
    counting = SimpleNamespace(sleep=lambda seconds: pauses.append(seconds) or sleep(seconds))
    monkeypatch.setattr(early_readers, "asyncio", counting)
    loop = f"w = for n in p.stdout_lines | first 9 {{ {WRITE} }}"
    stop = '{"command": "stop"} -> p.control_events after w'
    await run(host, f"{SPAWN}\n{loop}\n{stop}", "seq 9; exec sleep 300")
    assert ((root / "kept").read_text(), len(pauses)) == ("9", 5)
