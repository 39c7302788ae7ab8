"""Every request counts against a budget, however it ends."""

import asyncio
from decimal import Decimal

import pytest

import flow_lsp
from flow_lsp import flow
from flow_lsp.testing import ToolCall
from tests.llm.mock_provider import Refuses, Says
from tests.llm.turns import ALLOWED, fails
from tests.llm.wire_formats import INPUT_TOKENS, OUTPUT_TOKENS

EACH_REQUEST = INPUT_TOKENS + OUTPUT_TOKENS


def spend(host, prices=None, **limits):
    budget = flow.Budget(**limits)
    host.options = flow_lsp.RunOptions(
        listeners=[host.events.append], budget=budget, prices=prices or {}
    )
    return budget


@pytest.mark.parametrize("key", ["m", "m-1", "claude/m", "anthropic/m", "anthropic/m-1"])
async def test_a_price_is_found_by_either_name_under_any_alias(host, mock, key):
    budget = spend(host, {key: flow.Price(1e6, 1e6), "openai/m": flow.Price(0, 0)}, dollars=100)
    mock.will(["Hi."])
    await host.ask(headers=mock.headers_for("claude"))
    assert budget.spent.cost == EACH_REQUEST


@pytest.mark.parametrize("name", ["claude", "gemini", "openai"])
@pytest.mark.parametrize(
    ("finish", "code"),
    [("filtered", "FAILED_PRECONDITION"), ("long", "OUT_OF_RANGE"), ("OTHER", "UNAVAILABLE")],
)
async def test_an_answer_that_fails_is_counted_once(host, mock, name, finish, code):
    budget = spend(host, tokens=1000)
    mock.will(Says(["No"], finish))
    with fails(code):
        await host.ask(headers=mock.headers_for(name))
    assert (budget.spent.requests, budget.spent.tokens) == (1, EACH_REQUEST)


async def test_repeated_requests_are_counted_and_stop_at_the_budget(host, mock, monkeypatch):
    monkeypatch.setattr("flow_lsp.llm.providers.connection._FIRST_PAUSE_SECONDS", 0)
    budget = spend(host, tokens=EACH_REQUEST + 1)
    mock.will(Refuses(503), *[Says([ToolCall("erase", {}, "c")], "abort")] * 3)
    with fails("RESOURCE_EXHAUSTED", "budget"):
        await host.ask(headers=mock.headers_for("vllm") | {ALLOWED: "*"})
    assert (len(mock.requests), budget.spent.tokens) == (3, 2 * EACH_REQUEST)


async def test_a_stream_cut_short_counts_what_was_reported(host, mock):
    budget = spend(host, tokens=1000)
    mock.will(Says(["Half"], "dropped"))
    with fails("UNAVAILABLE"):
        await host.ask(headers=mock.headers_for("claude"))
    assert budget.spent.input_tokens == INPUT_TOKENS


async def test_a_cancelled_request_counts_an_estimate(host, mock, tmp_path, caplog):
    budget = flow.Budget(tokens=1000)
    host.options = flow_lsp.RunOptions(budget=budget, trace=tmp_path / "trace.jsonl")
    mock.will(Says(["x" * 300, "y"], held_after_first=asyncio.Event()))
    async with host.start("q" * 600, mock.headers_for("openai")) as run:
        await run["text"].next()
    assert (budget.spent.input_tokens, budget.spent.output_tokens) == (201, 100)
    assert caplog.text == ""


@pytest.mark.parametrize("limit", [{"tokens": 1000}, {"dollars": 1}])
async def test_an_answer_without_usage_stops_a_run_with_a_budget(host, mock, limit):
    mock.will(*[Says(["Hi."], options={"has_usage": False})] * 2)
    await host.ask(headers=mock.headers_for("vllm"))
    spend(host, {"m": flow.Price(1, 1)}, **limit)
    with fails("FAILED_PRECONDITION", "`m-1` answered without its usage"):
        await host.ask(headers=mock.headers_for("vllm"))


async def test_an_empty_failed_answer_without_usage_is_not_repeated_under_a_budget(host, mock):
    spend(host, tokens=1000)
    mock.will(Says([], "abort", options={"has_usage": False}), ["Hi."])
    with fails("FAILED_PRECONDITION", "without its usage"):
        await host.ask(headers=mock.headers_for("vllm"))
    assert len(mock.requests) == 1


@pytest.mark.parametrize(
    ("price", "rate"), [(flow.Price(1e6, 0, 0, 3e6), 2), (flow.Price(1e6, 0, 0, 3e6, 5e6), 5)]
)
async def test_cache_writes_for_an_hour_have_their_own_price(host, mock, price, rate):
    budget = spend(host, {"m": price}, dollars=10**6)
    split = {"ephemeral_5m_input_tokens": 100, "ephemeral_1h_input_tokens": 1000}
    mock.will(Says(["Hi."], options={"cache_creation_input_tokens": 1100, "cache_creation": split}))
    await host.ask(headers=mock.headers_for("claude"))
    assert budget.spent.cost == Decimal(INPUT_TOKENS + 100 * 3 + 1000 * rate)
