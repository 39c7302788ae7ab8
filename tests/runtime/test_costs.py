from decimal import Decimal

import pytest
from msgspec.structs import replace

from flow_lsp import ActionRegistry, RunOptions, StatusCode, StatusException, flow, testing
from flow_lsp.runtime.execution.costs import cost_of

ASKING = """flow main {
  in  rounds: integer stream
  out said:   string stream
  for n in rounds {
    m = try run interact_with_llm(
      interactions: a11.sdk.Interaction{role: "user", content: [to_chunk("one two three")]}
    )
    m.text_output | join -> said
    wait m
  }
}"""
PRICES = {"scripted": flow.Price(1000, 2000)}


def used(provider, model, read=1000, written=100, cached=None):
    return flow.ModelUsed(None, provider, model, read, written, cached, None)


async def ask(rounds, **options):
    registry = ActionRegistry()
    model = testing.ScriptedModel(*["four five"] * rounds).register(registry)
    try:
        main = flow.register(ASKING, registry)["main"]
        await main.invoke(rounds=list(range(rounds)), run_options=RunOptions(**options))
    except StatusException as error:
        return len(model.requests), error.status
    return len(model.requests), None


def test_a_published_price_is_found_under_our_name_for_the_provider():
    assert cost_of(used("claude", "claude-sonnet-4-5"), {}) == Decimal("0.0045")


def test_the_users_price_wins_and_has_a_rate_for_the_cache():
    prices = {"openai/gpt-4o": flow.Price(2, 10, cached_input=0.5), "gpt-4o": flow.Price(9, 9)}
    assert cost_of(used("openai", "gpt-4o", cached=600), prices) == Decimal("0.0021")


@pytest.mark.parametrize(
    "request_",
    [used("ollama", "llama3"), used("openai", "unheard-of"), used("openai", "gpt-4o", None)],
)
def test_what_is_not_known_has_no_price(request_):
    assert cost_of(request_, {}) is None
    assert (flow.Usage.of(request_) + flow.Usage()).cost is None


@pytest.mark.parametrize("amount", [-1, float("nan"), "1", None])
def test_a_price_is_a_number_from_zero_up(amount):
    with pytest.raises(StatusException, match="from 0 up"):
        flow.Price(amount, 1)


async def test_a_meter_adds_up_by_request_step_and_run():
    meter, heard = flow.Meter(), []
    await ask(2, prices=PRICES, listeners=[meter, heard.append])
    assert [request.cost for request in meter.requests] == [Decimal("0.007")] * 2
    assert (meter.total.tokens, meter.total.cost) == (10, Decimal("0.014"))
    kinds = {e.step: e.kind for e in heard if isinstance(e, flow.StepStarted)}
    by_kind = sorted((kinds[step], usage.tokens) for step, usage in meter.by_step().items())
    assert by_kind == [("flow", 10), ("for", 10), ("run", 5), ("run", 5)]


@pytest.mark.parametrize("limit", [{"dollars": 0.01}, {"tokens": 9}])
async def test_a_budget_stops_the_run_even_under_try_and_the_next_that_shares_it(limit):
    budget = flow.Budget(**limit)
    requests, status = await ask(5, prices=PRICES, budget=budget)
    assert (requests, status.code) == (2, StatusCode.RESOURCE_EXHAUSTED)
    assert (await ask(1, prices=PRICES, budget=budget))[0] == 0


async def test_a_budget_that_is_kept_changes_nothing():
    assert await ask(2, prices=PRICES, budget=flow.Budget(dollars=0.014)) == (2, None)


async def test_a_budget_in_dollars_stops_a_model_that_has_no_price():
    requests, status = await ask(3, budget=flow.Budget(dollars=100))
    assert (requests, status.code) == (1, StatusCode.FAILED_PRECONDITION)
    assert "the cost of `scripted` is not known" in status.message


async def test_small_amounts_are_written_out():
    prices = {"scripted": flow.Price(1, 1)}
    _, status = await ask(1, prices=prices, budget=flow.Budget(dollars=1e-6))
    assert status.message == "models cost $0.000005, and the budget is $0.000001"


@pytest.mark.parametrize("wrong", [{"budget": 5}, {"prices": {"m": (1, 2)}}, {"approver": True}])
def test_an_option_of_the_wrong_kind_is_refused_at_once(wrong):
    with pytest.raises(StatusException, match=f"`{next(iter(wrong))}` is "):
        RunOptions(**wrong)


def test_a_published_price_has_a_rate_for_cache_writes_of_an_hour():
    stored = flow.ModelUsed(None, "claude", "claude-haiku-4-5", 10**5, 0, 0, 10**5)
    assert cost_of(stored, {}) == Decimal("0.125")
    assert cost_of(replace(stored, cache_write_1h_tokens=10**5), {}) == Decimal("0.2")
