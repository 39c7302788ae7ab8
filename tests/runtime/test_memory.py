"""`max_buffered_bytes` beside the memory that Python has really allocated."""

import json
import tracemalloc
from collections.abc import AsyncIterator
from dataclasses import make_dataclass
from itertools import count
from typing import Any

import pytest
from pydantic import create_model

from flow_lsp import ActionRegistry, Limits, RunOptions, StatusException, flow

LIMIT = 2 * 2**20
Model, Point = create_model("Model", id=int, name=str), make_dataclass("Point", ["id", "name"])
VALUES = {
    "numbers": lambda n: 1000 + n,
    "words": lambda n: f"w{n}",
    "emoji": lambda n: f"😀{n:200}",
    "records": lambda n: {"id": n, "ok": True, "kind": "sale"},
    "parsed": lambda n: json.loads(f'{{"id": {n}, "name": "n{n}", "tags": ["ab"], "at": {{}}}}'),
    "models": lambda n: Model(id=n, name=f"n{n}"),
    "dataclasses": lambda n: Point(n, f"n{n}"),
}


@pytest.mark.parametrize("stage", ["", "| sort by 1"], ids=["stream", "sort"])
@pytest.mark.parametrize("kind", VALUES)
async def test_the_limit_holds_within_a_factor_of_two(kind, stage):
    registry = ActionRegistry()

    @registry.action
    async def endless(most: int | None) -> AsyncIterator[Any]:
        for number in count() if most is None else range(most):
            yield VALUES[kind](number)

    body = f"""in most: integer
      out o: any stream
      e = run endless(most: most)
      e.result {stage} -> o"""
    main = flow.register(f"flow main {{ {body} }}", registry)["main"]
    await main.invoke(most=1)
    options = RunOptions(limits=Limits(max_buffered_bytes=LIMIT))
    tracemalloc.start()
    try:
        with pytest.raises(StatusException, match="max_buffered_bytes"):
            await main.invoke(run_options=options)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert LIMIT / 2 < peak < 2 * LIMIT
