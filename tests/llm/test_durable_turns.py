"""A turn with a model in a durable run."""

import pytest

import flow_lsp
from flow_lsp import flow
from flow_lsp.testing import ToolCall
from tests.llm.mock_provider import Refuses
from tests.llm.turns import ALLOWED, KEY, fails
from tests.llm.wire_formats import INPUT_TOKENS, OUTPUT_TOKENS


@pytest.fixture
async def store(tmp_path, host):
    store = flow.Store(tmp_path / "runs.db")
    host.options = flow_lsp.RunOptions(store=store, run_id="june")

    @host.registry.action(confirm=True)
    async def wire(who: str) -> str:
        host.ran.append(("wire", who))
        return "sent"

    yield store
    await store.close()


async def test_a_turn_waits_for_approval_without_a_process_and_pays_for_no_answer_twice(
    host, mock, store, tmp_path
):
    calls = [ToolCall("get_weather", {"city": "Oslo"}), ToolCall("wire", {"who": "ada"})]
    mock.will(["One moment. ", *calls], ["Done."])
    headers = mock.headers_for("claude") | {ALLOWED: "get_weather,wire"}
    with pytest.raises(flow.RunWaiting):
        await host.ask(headers=headers)
    [approval] = (await store.get("june")).approvals
    assert (approval.step, approval.arguments) == ("model/wire", {"who": "ada"})
    await store.approve("june")

    budget = flow.Budget(tokens=10_000)
    host.options = flow_lsp.RunOptions(store=store, run_id="june", budget=budget)
    outputs = await host.ask(headers=headers)
    assert "".join(outputs["text"]) == "One moment. Done." and len(outputs["turn"]) == 3
    assert host.ran == [("get_weather", "Oslo"), ("wire", "ada")] and len(mock.requests) == 2
    assert await host.ask(headers=headers) == outputs
    assert budget.spent.tokens == 2 * (INPUT_TOKENS + OUTPUT_TOKENS)
    files = (file for file in tmp_path.glob("runs.db*") if file.is_file())
    assert not any(KEY.encode() in file.read_bytes() for file in files)


async def test_a_turn_that_failed_is_mended_from_the_request_that_failed(host, mock, store):
    mock.will([ToolCall("erase", {"what": "draft"})], Refuses(401), ["Erased."])
    headers = mock.headers_for("claude") | {ALLOWED: "erase"}
    with fails("UNAUTHENTICATED"):
        await host.ask(headers=headers)
    assert (await host.ask(headers=headers))["text"] == ["Erased."]
    assert host.ran == [("erase", "draft")] and len(mock.requests) == 3
