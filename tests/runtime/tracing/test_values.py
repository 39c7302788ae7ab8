"""What a trace keeps of inputs, stages, `let`s and failures."""

import sys

import pytest

from flow_lsp import ActionRegistry, RunOptions, StatusException, flow
from flow_lsp.runtime.tracing import records
from flow_lsp.runtime.tracing.files import decode_trace

registry = ActionRegistry()


@registry.action
def weigh(item: str) -> int:
    return {"tea": 2}[item]


class Traced:
    def __init__(self, source, trace, error):
        self.source, self.records, self.error = source, trace.records, error

    def all(self, kind):
        return [record for record in self.records if isinstance(record, kind)]

    def text(self, span):
        return self.source.encode()[span.start : span.end].decode()

    def stages(self):
        holders = self.all(records.End | records.Let)
        return [(self.text(s), s.count, s.last) for each in holders for s in each.stages]


@pytest.fixture
def traced(tmp_path):
    async def run(body, previews=True, **inputs):
        ports = "in given: any stream\n in api_key: any\n out out: any stream"
        source, path = f"flow main {{\n {ports}\n {body}\n}}", tmp_path / "run.jsonl"
        main, error = flow.register(source, registry.copy(), "main.flow")["main"], None
        try:
            await main.invoke(run_options=RunOptions(trace=path, trace_previews=previews), **inputs)
        except StatusException as raised:
            error = raised
        return Traced(source, decode_trace(path.read_bytes(), "trace"), error)

    return run


async def test_the_run_each_pipe_and_each_stage_have_a_count_and_a_last_value(traced):
    run = await traced(
        "given | where it > 1 | map it * 10 -> out\n given | where it > 9 -> out",
        given=[1, 2, 3, 4, 5],
    )
    assert run.all(records.Inputs)[0].values == [records.Passed("given", 5, ["1", "2", "3"], "5")]
    written = [each for end in run.all(records.End) for each in end.values]
    assert written == [records.Passed("out", 4, ["20", "30", "40"], "50")] * 2
    assert run.stages() == [
        ("| where it > 1", 4, "5"),
        ("| map it * 10", 4, "50"),
        ("| where it > 9", 0, None),
    ]


async def test_each_pass_has_its_own_let_with_its_own_stages(traced):
    body = "for row in given parallel 2 {\n let n = row | flatten | sum\n n -> out }"
    run = await traced(body, given=[[1, 2], [3, 4, 5]])
    lets = [(let.values[0].previews, let.stages[0].count) for let in run.all(records.Let)]
    assert sorted(lets) == [(["12"], 3), (["3"], 2)]


@pytest.mark.parametrize(
    ("body", "place", "it", "variables"),
    [
        ("given | map 6 / it -> out", "6 / it", "0", {}),
        ("let n = given | map 6 / it | sum\n n -> out", "6 / it", "0", {}),
        ("[[3], [7, 0]] | flatten | map (it | flatten | sum 6 / it) -> out", "6 / it", "0", {}),
        (
            "for n in given {\n let twice = n * 2\n let q = 6 / twice\n q -> out }",
            "6 / twice",
            None,
            {"n": "0", "index": "1", "twice": "0"},
        ),
        ('"cups" | map weigh(it) -> out', "weigh(it)", "cups", {}),
    ],
)
async def test_a_failure_has_one_record_with_the_place_that_the_caller_gets(
    traced, body, place, it, variables
):
    run = await traced(body, given=[3, 0])
    (failure,) = run.all(records.Failure)
    assert run.text(failure.at) == run.error.sites[0].text == place
    assert failure.at.line == run.error.sites[0].line
    assert failure.it == it
    assert {each.name: each.value for each in failure.variables} == variables
    assert run.all(records.End)[-1].failure == failure.id


async def test_a_failure_that_try_catches_has_its_variables_and_its_python_cause(traced):
    run = await traced("for x in given { try run weigh(item: x) }", given=["tea", "cups", "tea"])
    (failure,) = run.all(records.Failure)
    assert failure.cause.startswith(f"KeyError at {__file__}:")
    assert records.Variable("x", "cups", "loop") in failure.variables
    assert [end.step for end in run.all(records.End) if end.failure == failure.id] == [failure.step]


@pytest.mark.parametrize(
    "body",
    [
        "let copy = api_key\n len(copy) / (given | count) -> out",
        "api_key | map len(it) / (given | count) -> out",
        "for each in api_key { len(each) / (given | count) -> out }",
        'let password = join(["hun", "ter2"], "")\n len(password) / (given | count) -> out',
    ],
)
async def test_a_short_secret_is_hidden_wherever_its_name_shows_that_it_is_one(traced, body):
    run = await traced(body, api_key="hunter2", given=[])
    assert run.all(records.Failure)
    assert "hunter2" not in repr(run.records)


async def test_without_previews_there_are_counts_and_places_and_no_values(traced):
    body = "for n in given {\n let m = n + 1\n m | map it + 1 | map 1 / (it - 7003) -> out }"
    run = await traced(body, previews=False, given=[5001, 5001, 5001, 5001, 7001])
    kept = [each for each in run.records if not isinstance(each, records.Document)]
    assert run.all(records.Failure)[0].at.line == 7
    assert ("| map it + 1", 1, None) in run.stages()
    assert not any(f"'{number}'" in repr(kept) for number in (5001, 7001, 7002, 7003))


async def test_a_pipe_under_try_keeps_its_it(traced):
    run = await traced("try given | map 6 / it -> out", given=[3, 0])
    assert ([each.it for each in run.all(records.Failure)], run.error) == (["0"], None)


@pytest.mark.parametrize(
    "body",
    [
        "out one: any\n for x in given { if x > 0 { x -> one } }",
        'abort out not_found "gone" after given',
    ],
)
async def test_a_failure_that_only_the_caller_meets_has_its_place_too(traced, body):
    run = await traced(body, given=[1, 2])
    (failure,) = run.all(records.Failure)
    assert run.text(failure.at) == run.error.sites[0].text
    assert run.all(records.End)[-1].failure == failure.id


async def test_a_run_without_listeners_runs_none_of_this():
    body = "for n in given {\n let m = n | map it + 1\n try m | map 6 / it -> out }"
    main = flow.loads(f"flow main {{\n in given: any stream\n out out: any stream\n {body}\n}}")[
        "main"
    ]
    await main.invoke(given=[1])  # It is compiled once.
    files = set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        assert await main.invoke(given=[1, -1]) == {"out": [3]}
    finally:
        sys.setprofile(None)
    assert any(file.endswith("lets.py") for file in files)
    assert not any(file.endswith(("observing.py", "sampling.py", "tracer.py")) for file in files)
