"""The cases of the runtime."""

import json
import re

import pytest

import flow_lsp
from flow_lsp import StatusException, flow, testing
from tests.conformance.test_check import cases
from tests.conformance.toy_actions import build_registry

FIRST_FLOW = re.compile(r"^(?:flow|FLOW)\s+([\w-]+)", re.MULTILINE)


def spelt(value):
    """So that 1, 1.0 and true differ, and the order of keys does not."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def comparable(outputs, unordered):
    return {
        port: sorted(map(spelt, value)) if port in unordered else spelt(value)
        for port, value in outputs.items()
    }


@pytest.mark.parametrize("case", cases("run") + cases("values"))
async def test_run(case):
    await check(case)


@pytest.mark.parametrize("case", cases("language"))
def test_language(case):
    testing.run(check(case))


async def check(case):
    program = flow.register(case["source"], build_registry(flow_lsp))
    inputs, headers = (json.loads(case.get(key, "{}")) for key in ("inputs", "headers"))
    run = program[FIRST_FLOW.search(case["source"])[1]].invoke(inputs, headers=headers, timeout=20)
    if "status" in case:
        with pytest.raises(StatusException) as caught:
            await run
        assert caught.value.status.code.name == case["status"]
    else:
        unordered = case.get("unordered", ())
        assert comparable(await run, unordered) == comparable(
            json.loads(case["outputs"]), unordered
        )
