"""`retry` on a `call`."""

import pytest

from flow_lsp import ActionRegistry, Limits, RunOptions, Status, StatusCode, flow
from tests.remote.hosts import session_with
from tests.runtime.flows import fails


def bank():
    """`pay` works at its third attempt."""
    registry, attempts = ActionRegistry(), []

    @registry.action(confirm=True)
    async def pay(amount: int) -> str:
        attempts.append(amount)
        if len(attempts) < 3:
            raise Status(StatusCode.UNAVAILABLE, "not now").to_exception()
        return f"paid {amount}"

    @registry.action
    async def ledger() -> str:
        attempts.append("ledger")
        return "x" * 5000

    return registry, attempts


def calling(session, call, approver=None):
    source = f"flow f {{\nout got: string\nstep = call {call}\nstep.result -> got\n}}"
    return flow.loads(source).main.invoke(run_options=RunOptions(peer=session, approver=approver))


async def test_a_peer_that_asks_its_caller_gets_one_approval_for_all_attempts():
    (registry, attempts), asked = bank(), []
    async with session_with(registry, asks_callers=True) as session:
        call = "pay(amount: 5) retry 2 backoff 0s"
        outputs = await calling(session, call, lambda request: asked.append(request.name) or True)
    assert (outputs, attempts, asked) == ({"got": "paid 5"}, [5, 5, 5], ["pay"])


@pytest.mark.parametrize("asks_callers", [True, False])
async def test_a_refusal_on_either_side_is_not_asked_again(asks_callers):
    (registry, attempts), asked = bank(), []
    options = RunOptions(approver=asked.append)
    async with session_with(registry, options=options, asks_callers=asks_callers) as session:
        with fails("PERMISSION_DENIED"):
            call = "pay(amount: 5) retry 2 backoff 0s on PERMISSION_DENIED"
            await calling(session, call, asked.append)
    assert (attempts, len(asked)) == ([], 1)


async def test_a_limit_of_the_peer_is_not_retried():
    (registry, attempts), options = bank(), RunOptions(limits=Limits(max_value_bytes=1000))
    async with session_with(registry, options=options) as session:
        with fails("RESOURCE_EXHAUSTED", "max_value_bytes"):
            await calling(session, "ledger() retry 2 backoff 0s")
    assert attempts == ["ledger"]
