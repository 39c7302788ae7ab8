from collections.abc import AsyncIterator

import pytest

from flow_lsp import ActionRegistry, RunOptions, flow
from flow_lsp.status import StatusException
from tests.remote.hosts import session_with

WIRE = 'flow main {\nout said: string\nw = call wire(who: "boss") TAIL\nw.result -> said\n}'


def use_peer(bank, peer):
    def start(source, _=None, **options):
        own = RunOptions(store=bank.store, run_id="june", peer=peer, **options)
        return flow.register(source, bank.registry.copy()).main.start(run_options=own)

    bank.start = start


async def waits(bank, source):
    with pytest.raises(flow.RunWaiting):
        await bank.run(source)
    return [(each.number, each.in_doubt) for each in (await bank.store.get("june")).approvals]


@pytest.mark.parametrize("tail", ["", "timeout 1h", "retry 2"])
async def test_a_run_is_stored_while_a_peer_asks_for_approval(bank, tail):
    source = WIRE.replace("TAIL", tail)
    async with session_with(bank.registry, asks_callers=True) as peer:
        use_peer(bank, peer)
        assert await waits(bank, source) == await waits(bank, source) == [(1, False)]
        await bank.store.approve("june")
        assert await bank.run(source) == {"said": "paid boss"}
    assert bank.started == ["boss"]


async def test_a_peers_call_that_was_approved_and_under_way_is_in_doubt(bank):
    source = WIRE.replace("TAIL", "")
    async with session_with(bank.registry, asks_callers=True) as peer:
        use_peer(bank, peer)
        await bank.stop_during("boss", source, approver=lambda _: True)
        assert await waits(bank, source) == [(2, True)]
    assert bank.started == ["boss"]


async def test_a_peers_request_can_be_denied(bank):
    async with session_with(bank.registry, asks_callers=True) as peer:
        use_peer(bank, peer)
        with pytest.raises(StatusException, match="PERMISSION_DENIED"):
            await bank.run(WIRE.replace("TAIL", ""), approver=lambda _: False)
    assert bank.started == []


async def test_a_run_is_stored_while_a_peer_waits_for_the_result_of_an_approval(bank):
    remote = ActionRegistry()

    @remote.action
    async def tally(lines: AsyncIterator[str]) -> int:
        return len([line async for line in lines])

    source = """flow main {
      out count: integer
      w = run wire(who: "boss")
      t = call tally(lines: w.result)
      t.result -> count
    }"""
    async with session_with(remote) as peer:
        use_peer(bank, peer)
        assert await waits(bank, source) == [(1, False)]
        await bank.store.approve("june")
        assert await bank.run(source) == {"count": 1}
