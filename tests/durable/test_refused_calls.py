"""Nobody is asked to approve a call that its typed function would refuse."""

from collections.abc import AsyncIterator
from datetime import date
from typing import Annotated

import pytest

from flow_lsp import ActionRegistry, Header, RunOptions, StatusException, flow
from tests.durable.harness import MemoryStorage

SOURCE = """flow main {{
  in due: string required
  in also: string stream
  out paid: string
  p = run pay(due: due, also: also) forward headers "x-bank" {}
  p.result -> paid
}}""".format
RIGHT = {"due": "2031-06-01", "also": ["2031-06-02"], "headers": {"x-bank": "north"}}

registry = ActionRegistry()


@registry.action(confirm=True)
async def pay(due: date, also: AsyncIterator[date], x_bank: Annotated[str, Header()]) -> str:
    return f"{due} by {x_bank}"


async def invoke(modifier, given, **options):
    main = flow.register(SOURCE(modifier), registry.copy())["main"]
    return await main.invoke(**given, run_options=RunOptions(**options))


@pytest.mark.parametrize("is_durable", [False, True])
@pytest.mark.parametrize("modifier", ["", "retry 2"])
@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"due": "1 June"}, "the input `due` of `pay` is wrong"),
        ({"also": ["2031-06-02", "soon"]}, "the input `also` of `pay` is wrong"),
        ({"headers": {}}, "`pay` needs the header `x-bank`"),
    ],
)
async def test_the_call_fails_before_the_question(wrong, message, modifier, is_durable):
    asked = []
    options = {"store": flow.Store(MemoryStorage()), "run_id": "june"} if is_durable else {}
    with pytest.raises(StatusException, match=message) as raised:
        await invoke(modifier, RIGHT | wrong, approver=asked.append, **options)
    assert (asked, raised.value.sites[0].line) == ([], 5)


async def test_the_mended_call_is_not_in_doubt():
    store = flow.Store(MemoryStorage())
    with pytest.raises(StatusException, match="needs the header"):
        await invoke("", RIGHT | {"headers": {}}, store=store, run_id="june")
    with pytest.raises(flow.RunWaiting):
        await invoke('with "x-bank": "south"', RIGHT | {"headers": {}}, store=store, run_id="june")
    [approval] = (await store.get("june")).approvals
    assert not approval.in_doubt
