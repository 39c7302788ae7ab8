"""Flows and steps that the tests of durable runs share."""

import pytest

from flow_lsp import flow
from flow_lsp.runtime.api.values import wall_clock
from flow_lsp.status import StatusException

HOUR = 3600 * 10**9
PAIR = """flow pair {
  out paid: string stream
  salary = run pay(who: "ada")
  refund = run pay(who: "bob") after salary
  salary.result then refund.result -> paid
}"""


def main(statements, outputs="out said: string stream"):
    return f"flow main {{\n{outputs}\n{statements}\n}}"


def skip_hours(hours):
    before = wall_clock.get()
    wall_clock.set(lambda: before() + hours * HOUR)


async def fails(work, code, *words):
    with pytest.raises(StatusException) as raised:
        await work
    assert raised.value.status.code.name == code, raised.value
    assert all(word in raised.value.status.message for word in words), raised.value


async def waits(bank, source, **options):
    with pytest.raises(flow.RunWaiting):
        await bank.run(source, **options)
    return (await bank.store.get("june")).approvals


POST = main('p = run post(who: "ada")\nq = run pay(who: p.result)\nq.result -> said')


BONUS = main('w = try run wire(who: "boss") timeout 72h\nw.status.code -> said')
