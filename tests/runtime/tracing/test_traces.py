import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

from flow_lsp import ActionRegistry, RunOptions, StatusException, flow, testing, to_chunk
from flow_lsp.base.errors import InputError
from flow_lsp.runtime.tracing import records
from flow_lsp.runtime.tracing.files import decode_trace

STORED = Path(__file__).with_name("v1.jsonl")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "café run.jsonl"


async def traced(path, body, registry=None, headers=None, options=None, **inputs):
    source = f"flow main {{\n in given: any stream\n out out: any stream\n {body}\n}}"
    main = flow.register(source, registry or ActionRegistry(), "main.flow")["main"]
    run_options = RunOptions(trace=path, **options or {})
    await main.invoke(run_options=run_options, headers=headers, **inputs)
    return decode_trace(path.read_bytes(), "trace")


def of_kind(trace, kind):
    return [record for record in trace.records if isinstance(record, kind)]


def passed(trace):
    return [each for end in of_kind(trace, records.End) for each in end.values]


async def test_each_step_has_its_place_its_status_and_what_it_wrote(path):
    trace = await traced(
        path, 'try { if 1 { fail not_found "lost" } }\n given -> out', given=[1, "a", [2], 4]
    )
    ends = {end.step: end for end in of_kind(trace, records.End)}
    steps = [(s.kind, s.at and s.at.line, ends[s.step].code) for s in of_kind(trace, records.Start)]
    assert {("flow", None, "OK"), ("fail", 4, "NOT_FOUND"), ("pipe", 5, "OK")} < set(steps)
    assert passed(trace) == [records.Passed("out", 4, ["1", "a", "[2]"], "4")] * 2  # Pipe and run.
    assert not trace.is_cut_off


async def test_its_size_follows_steps_and_not_values(path):
    await traced(path, "given | log debug -> out", given=["x" * 5000] * 300)
    small = path.stat().st_size
    trace = await traced(path, "given | log debug -> out", given=["x" * 50_000] * 3000)
    assert path.stat().st_size < small * 1.01
    assert of_kind(trace, records.Log)[-1].message == "later entries from here are left out"


async def test_a_value_that_doubles_or_holds_itself_is_previewed_at_once(path):
    doubled, circle = [0], []
    for _ in range(200):
        doubled = [doubled, doubled]
    circle.append(circle)
    out, _ = passed(await traced(path, "given -> out", given=[doubled, circle, b"\xff", "\ud800"]))
    assert [len(shown) <= 201 for shown in out.previews] == [True] * 3


async def test_tool_calls_approvals_and_usage_are_recorded_and_previews_can_be_off(path):
    registry = ActionRegistry()

    @registry.action(confirm=True)
    def book(place: str) -> str:
        return "ref-17"

    async def run(**options):
        testing.ScriptedModel(testing.ToolCall("book", {"place": "zoo"}), "Done.").register(
            registry
        )
        body = "m = run interact_with_llm(interactions: given)\n m.text_output -> out"
        given = {"role": "user", "content": [to_chunk("Book it.")]}
        options |= {"approver": lambda _: True, "prices": {"scripted": flow.Price(1, 1)}}
        headers = {"x-a11-allowed-llm-actions": "book"}
        return await traced(path, body, registry, headers, options, given=given)

    trace = await run()
    assert of_kind(trace, records.ToolCall)[0].arguments == '{"place": "zoo"}'
    assert of_kind(trace, records.ToolResult)[0].outputs == '{"result": ["ref-17"]}'
    assert [each.approved for each in of_kind(trace, records.Approval)] == [True]
    assert of_kind(trace, records.ModelUsage)[0].cost == pytest.approx(2e-6)
    (document,) = of_kind(trace, records.Document)
    assert {each["name"] for each in document.catalogue["actions"]} == {"interact_with_llm", "main"}

    assert len((await run(trace_previews=False)).records) == len(trace.records)
    assert not any(word in path.read_text() for word in ("zoo", "ref-17", "Done", "Book it"))


async def test_no_credential_reaches_it(path, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "from-environment")
    body = """header "authorization" as bearer
      header "x-token" default "from-défault"
      bearer -> out
      given -> out
      ({"api_key": "from-source"}) -> out
      "https://me:from-url@host.example/?access_token=from-query" -> out
      bearer | log -> _
      try { if bearer { fail internal bearer } }"""
    given = ["x" * 190 + "from-environment", {"Password": "from-field"}]
    headers = {"Authorization": "Bearer from-header"}
    trace = await traced(path, body, headers=headers, given=given)
    assert "from-" not in path.read_text()
    (document,), last = of_kind(trace, records.Document), of_kind(trace, records.Start)[-1].at
    assert document.text.encode()[last.start : last.end] == b"fail internal bearer"


def test_a_trace_that_a_crash_cut_off_still_opens(tmp_path):
    (tmp_path / "crash.py").write_text(
        "import os, flow_lsp\nregistry = flow_lsp.ActionRegistry()\n"
        "@registry.action\nasync def crash() -> None: os._exit(9)\n"
    )
    (tmp_path / "main.flow").write_text("flow main { run crash() }")
    command = "-m flow_lsp run main.flow --actions crash:registry --trace t.jsonl"
    assert subprocess.run([sys.executable, *command.split()], cwd=tmp_path).returncode == 9
    trace = decode_trace((tmp_path / "t.jsonl").read_bytes() + b'{"type": "en', "t.jsonl")
    assert trace.is_cut_off
    assert [start.name for start in of_kind(trace, records.Start)] == ["main", "crash"]


@pytest.mark.parametrize(
    "saved", [bytes, lambda d: b"\xef\xbb\xbf\n" + d.replace(b"\n", b"\r\n\r\n")]
)
def test_a_stored_trace_of_the_first_version_opens_whole(saved):
    stored = STORED.read_bytes()
    trace = decode_trace(saved(stored + b'{"type": "of a later release"}\n'), "stored")
    lines = [json.loads(line) for line in stored.splitlines()[1:]]
    assert [json.loads(records.encode(record)) for record in trace.records] == lines


@pytest.mark.parametrize(
    ("content", "reason"),
    [(b'{"format": "flow.trace/v2"}\n', "its format is 'flow.trace/v2'"), (b"flow f {}", "not a")],
)
async def test_another_file_is_refused_by_name_and_left_untouched(path, content, reason):
    path.write_bytes(content)
    with pytest.raises(InputError, match=reason):
        decode_trace(content, "trace")
    with pytest.raises(StatusException, match=reason):
        await traced(path, "given -> out")
    assert path.read_bytes() == content


def test_a_damaged_line_is_named():
    first, *rest = STORED.read_bytes().splitlines()
    with pytest.raises(InputError, match="trace:2: not a record"):
        decode_trace(b"\n".join([first, b"{", *rest]), "trace")


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (lambda data: b"", "it is empty"),
        (lambda data: data.decode().encode("utf-16"), "UTF-16"),
        (gzip.compress, "compressed"),
        (lambda data: data.replace(b"{", b"{\n"), "one record on each line"),
        (lambda data: data + data, "a second trace starts here"),
    ],
)
def test_a_trace_that_was_saved_another_way_is_refused_for_that(saved, cause):
    with pytest.raises(InputError, match=cause):
        decode_trace(saved(STORED.read_bytes()), "trace")
