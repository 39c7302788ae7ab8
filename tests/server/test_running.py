"""Starting a flow from the editor, and its values beside the source."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import suppress

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from flow_lsp import RunOptions, flow
from flow_lsp.base.status import StatusException
from flow_lsp.debug.launch import Launch
from flow_lsp.ide.running.questions import as_json
from flow_lsp.language.types import DECIMAL, INTEGER, NUMBER, STRING, TIME, UNKNOWN, list_of
from flow_lsp.runtime.api.values import read_port
from flow_lsp.schema.signature import PortSignature
from tests.server.editor import save, until

pytestmark = pytest.mark.asyncio(loop_scope="session")

SHOP = """\
from flow_lsp import ActionRegistry

unused = ActionRegistry()
registry = ActionRegistry()

@registry.action
async def share(total: int, people: int) -> int:
    return total // people
"""
ORDER = """\
struct Guest { name: string required, age: integer }

flow order {
  in  price:   decimal required "For one."
  in  seats:   integer stream
  in  guest:   Guest
  in  day:     time
  in  note:    string default "none"
  in  api_key: string
  header "x-tenant" as tenant
  header "x-shop" as password
  out each: integer
  step = run split()
  step.each -> each
}
"""
ECHO = """\
flow echo {
  in  note:    string required
  in  api_key: string required
  header "x-token" as token
  out said:    string stream
  [note, api_key, token] | flatten -> said
}
"""
SPLIT = """\
flow split {
  out each: integer
  step = run share(total: 12, people: 4)
  step.result -> each
}
"""
TOTAL = """\
flow total {
  in  api_key: string default "sk-0123456789"
  out big:     integer stream
  out words:   string stream
  let least = 1 + 1
  [1, 2, 3, 4, 5, 6] | flatten
    | where it >= least
    | map it * 10 -> big
  for word in ["😀", "a\\nb"] | flatten {
    word -> words
  }
}

flow idle {
  out n: integer
  1 -> n
}
"""
FAILING = """\
flow failing {
  out n: integer stream
  try {
    if true { fail not_found "caught" }
  }
  for text in ["1", "2x"] | flatten {
    text | map it as integer -> n
  }
}
"""


async def execute(editor, command, *arguments):
    params = lsp.ExecuteCommandParams(f"flow.{command}", list(arguments))
    return await editor.ask(lsp.WORKSPACE_EXECUTE_COMMAND, params)


@pytest.fixture
def order(editor, tmp_path):
    save(tmp_path / "my shop/tools.py", SHOP)
    save(tmp_path / "split.flow", SPLIT)
    return editor.open(tmp_path / "order.flow", ORDER)


async def test_every_input_and_header_is_asked_for(editor, order):
    (listed,) = await execute(editor, "listRuns", order.uri)
    asked = {each["name"]: each for each in listed["questions"]}
    assert [*asked] == ["price", "seats", "guest", "day", "note", "api_key", "x-tenant", "x-shop"]
    assert [name for name in asked if asked[name]["secret"]] == ["api_key", "x-shop"]
    assert asked["note"]["prompt"] == 'Leave it empty for "none".'


async def test_an_answer_gets_the_check_of_a_run(editor, order):
    for port, text, problem in [
        ("price", "19.90", None),
        ("price", "", "needs a value for `price`"),
        ("price", "cheap", "decimal"),
        ("seats", "[1, 2]", None),
        ("seats", "", None),
        ("seats", '[1, "two"]', "integer"),
        ("guest", '{"age": 3}', "`guest.name` is required"),
        ("guest", "{", "needs JSON"),
        ("day", "2026-01-31T09:00:00Z", None),
        ("day", "soon", "time"),
        ("note", "", None),
        ("prize", "1", "did you mean `price`?"),
    ]:
        said = await execute(editor, "checkInput", order.uri, "order", None, port, text)
        assert said is None if problem is None else problem in said, (port, text, said)


async def test_a_launch_has_the_registries_and_shows_no_secret(editor, order, tmp_path):
    answers = {
        "inputs": {"price": "19.90", "seats": "[1, 2]", "note": "", "api_key": "k1"},
        "headers": {"x-tenant": "https://ada:hunter2@shop", "x-shop": "k2"},
        "args": ["--header", "authorization=k3", "--header=x-plain=7", "--allow-net"],
    }
    launch = await execute(editor, "prepareRun", order.uri, "order", None, answers)
    assert launch["command"] == (
        "flow run order.flow --flow=order '--actions=my shop/tools.py:registry' "
        "--input=price=19.90 '--input=seats=[1, 2]' --input-env=api_key=FLOW_SECRET_1 "
        "--header-env=authorization=FLOW_SECRET_2 --header=x-plain=7 "
        "--header-env=x-tenant=FLOW_SECRET_3 --header-env=x-shop=FLOW_SECRET_4 --allow-net"
    )
    assert ["flow", *launch["arguments"]] == shlex.split(launch["command"])
    assert [*launch["environment"].values()] == ["k1", "k3", "https://ada:hunter2@shop", "k2"]
    assert [*launch["secrets"]["headers"]] == ["authorization", "x-tenant", "x-shop"]
    configuration = launch["configuration"]
    assert configuration["inputs"] == {"price": "19.90", "seats": [1, 2], "api_key": "k1"}
    assert (configuration["cwd"], configuration["args"]) == (str(tmp_path), ["--allow-net"])
    with pytest.raises(JsonRpcException, match="decimal"):
        await execute(editor, "prepareRun", order.uri, "order", None, {"inputs": {"price": "x"}})


@pytest.mark.parametrize("text", ["plain é", "${env:HOME} $$ \\u0024", "a\0b"])
async def test_answers_reach_the_run_as_they_were_typed(editor, tmp_path, text):
    document = editor.open(tmp_path / "echo.flow", ECHO)
    answers = {"inputs": {"note": text, "api_key": text}, "headers": {"x-token": text}}
    launch = await execute(editor, "prepareRun", document.uri, "echo", None, answers)
    assert "${" not in str([launch["arguments"], launch["environment"]])
    command = [sys.executable, "-m", "flow_lsp", *launch["arguments"], "--format=json"]
    environment = os.environ | launch["environment"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, check=True)
    assert json.loads(done.stdout) == {"said": [text] * 3}


async def test_a_registry_of_the_setting_needs_no_flag(editor, tmp_path):
    save(tmp_path / "flow.toml", 'actions = ["tools:registry"]\n')
    save(tmp_path / "tools.py", SHOP)
    document = editor.open(tmp_path / "split.flow", SPLIT)
    launch = await execute(editor, "prepareRun", document.uri, "split", None, {})
    assert launch["command"] == "flow run split.flow --flow=split"


@pytest.mark.parametrize(
    ("type_", "stream", "text"),
    [
        (DECIMAL, False, "1.10"),
        (DECIMAL, True, "[1.10, 2]"),
        (list_of(DECIMAL), False, "[0.10]"),
        (INTEGER, False, "9007199254740993"),
        (NUMBER, False, "0.5"),
        (STRING, False, "12"),
        (STRING, True, "[1]"),
        (STRING, True, '["a", "[]"]'),
        (TIME, True, "2026-01-31T09:00:00Z"),
        (list_of(INTEGER), True, "[[1], [2]]"),
        (UNKNOWN, False, '{"a": 0.5}'),
        (UNKNOWN, False, "word"),
    ],
)
async def test_the_debugger_reads_a_configuration_as_a_run_reads_its_flag(type_, stream, text):
    port = PortSignature("x", type_, stream)
    stored = json.loads(json.dumps(as_json(text, port)), parse_int=lambda n: int(float(n)))
    values = Launch("a.flow", inputs={"x": stored}).values_for({"x": port})["x"]
    assert repr(list(values)) == repr(read_port(text, port))


async def values_in(document):
    """Each hint of the run, with the word before it."""
    hints = await document.ask("inlayHint", range=document.range()) or []
    ran = sorted((each for each in hints if each.kind is None), key=lambda each: each.position)
    return [(document.text[: document.index(h.position)].split()[-1], h.label[2:]) for h in ran]


async def test_the_lens_of_a_string_runs_python_actions_and_shows_the_values(editor, tmp_path):
    save(tmp_path / "tools.py", SHOP)
    other = 'A = """\nflow split {\n  fail internal "the other"\n}\n"""\n'
    document = editor.open(tmp_path / "app.py", f'{other}B = """\n{SPLIT}"""\n')
    lenses = [each.command for each in await document.ask("codeLens") if each.command]
    assert [each.title for each in lenses] == ["Run", "Debug", "Graph"] * 2
    await editor.execute(lenses[3])
    await until(lambda: editor.client.messages)
    shown = "$ flow run app.py:7 --flow=split --actions=tools.py:registry\neach: 3"
    assert shown in editor.client.messages[0].message
    assert await values_in(document) == [("4)", "result: 1 value: 3"), ("each", "1 value: 3")]
    await editor.execute(lenses[4])
    await until(lambda: editor.client.messages[1:])
    assert '"program": "app.py:7"' in editor.client.messages[1].message


async def traced(editor, path, text, **options):
    """Runs a file, and has the server show the trace."""
    save(path, text)
    trace = path.with_name("run.jsonl")
    with suppress(StatusException):
        await flow.load(path).main.invoke(run_options=RunOptions(trace=trace, **options))
    await execute(editor, "loadTrace", trace.as_uri())


VALUES = [
    ("1", "1 value: 2"),
    ("flatten", "6 values, last 6"),
    ("least", "5 values, last 6"),
    ("10", "5 values, last 60"),
    ("big", "5 values, last 60"),
    ("flatten", '2 values, last "a\\nb"'),
    ("words", '2 values, last "a\\nb"'),
]


async def test_values_stay_until_their_own_flow_is_edited(each_editor, tmp_path):
    await traced(each_editor, tmp_path / "total.flow", TOTAL.replace("\n", "\r\n"))
    document = each_editor.open((tmp_path / "total.flow").as_uri(), TOTAL)
    assert await values_in(document) == VALUES
    document.replace("1 -> n", "2 -> n")
    document.change(0, 0, "# é\n\n")
    assert await values_in(document) == VALUES
    document.replace("  let", "   let")
    assert await values_in(document) == []


async def test_hover_has_more_and_another_file_gets_nothing(editor, tmp_path):
    await traced(editor, tmp_path / "total.flow", TOTAL)
    document = editor.open(tmp_path / "total.flow", TOTAL.replace("-> big", "<|>-> big"))
    assert "20\n30\n40\n…\n60" in (await document.ask("hover")).contents.value
    await until(lambda: lsp.WORKSPACE_INLAY_HINT_REFRESH in dict(editor.requests))
    assert await values_in(editor.open(tmp_path / "copy.flow", TOTAL)) == []
    await execute(editor, "clearTrace")
    assert await values_in(document) == []


async def test_a_trace_without_previews_gives_counts(editor, tmp_path):
    await traced(editor, tmp_path / "total.flow", TOTAL, trace_previews=False)
    assert ("big", "5 values") in await values_in(editor.open(tmp_path / "total.flow"))


async def test_the_failure_that_ended_the_run_is_marked_and_the_graph_is_lit(editor, tmp_path):
    document = editor.open(tmp_path / "failing.flow", FAILING)
    await traced(editor, tmp_path / "failing.flow", FAILING)
    await document.comes_to_have("INVALID_ARGUMENT")
    (found,) = await document.diagnostics()
    assert (found.range.start.line, "text = 2x" in found.message) == (6, True)
    assert ('"caught"', "✗ caught") in await values_in(document)
    drawn = await editor.ask("flow/graph", {"textDocument": {"uri": document.uri}})
    pipe = next(each for each in drawn.flows[0].nodes if each.kind == "pipe")
    assert getattr(drawn.lights[0].nodes, pipe.id).passes == [["failed", 1], ["done", 1]]
    document.replace('"2x"', '"2"')
    await document.comes_to_have()


async def test_a_trace_without_failure_records_marks_the_step_that_failed(editor, tmp_path):
    document = editor.open(tmp_path / "failing.flow", FAILING)
    await traced(editor, tmp_path / "failing.flow", FAILING)
    lines = (tmp_path / "run.jsonl").read_text().splitlines(keepends=True)
    save(tmp_path / "old.jsonl", "".join(x for x in lines if '"type":"failure"' not in x))
    await execute(editor, "clearTrace")
    await document.comes_to_have()
    await execute(editor, "loadTrace", str(tmp_path / "old.jsonl"))
    await document.comes_to_have("INVALID_ARGUMENT")
    assert (await document.diagnostics())[0].range.start == lsp.Position(6, 4)


async def test_what_is_no_trace_is_refused_with_the_cause(editor, tmp_path):
    save(tmp_path / "notes.jsonl", "{}\n")
    for name, cause in [("notes.jsonl", "not a trace"), ("gone", "No such"), ("", "not a file")]:
        with pytest.raises(JsonRpcException, match=cause):
            await execute(editor, "loadTrace", str(tmp_path / name))
