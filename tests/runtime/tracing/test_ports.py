"""What a trace keeps of an action's own inputs and outputs."""

import pytest

from flow_lsp import ActionRegistry, RunOptions, flow
from flow_lsp.runtime.tracing import records
from flow_lsp.runtime.tracing.files import decode_trace

SOURCE = """
flow main {
  in  sizes: integer stream
  out all:   integer stream
  for size in sizes parallel 2 {
    counted = run upto(size: size)
    counted.result -> all
  }
  fetched = run get_secret()
  fetched.result -> _
}
"""


async def upto(size: int):
    for number in range(size):
        yield number


def get_secret() -> str:
    return "open sesame"


@pytest.mark.parametrize("previews", [True, False])
async def test_each_call_has_its_own_arguments_and_results(tmp_path, previews):
    registry, path = ActionRegistry(), tmp_path / "run.jsonl"
    registry.action(upto), registry.action(get_secret)
    options = RunOptions(trace=path, trace_previews=previews)
    await flow.register(SOURCE, registry).main.invoke(sizes=[1000, 2], run_options=options)

    found = decode_trace(path.read_bytes(), "").records
    calls = [each.step for each in found if isinstance(each, records.Start) and each.name == "upto"]

    def of(kind, step):
        (passed,) = next(r.values for r in found if isinstance(r, kind) and r.step == step)
        return passed.to, passed.count, passed.previews

    assert [(of(records.Inputs, step), of(records.End, step)) for step in calls] == [
        (("size", 1, ["1000"] * previews), ("result", 1000, ["0", "1", "2"] * previews)),
        (("size", 1, ["2"] * previews), ("result", 2, ["0", "1"] * previews)),
    ]
    assert b"sesame" not in path.read_bytes()
