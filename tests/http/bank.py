"""A payroll whose payments a test can count and hold up."""

import asyncio
from collections import defaultdict

from flow_lsp import Action, ActionRegistry, flow

SOURCE = """
flow payroll {
  in  staff: string stream required
  out paid:  string stream
  for who in staff {
    payment = run pay(who: who)
    payment.result -> paid
  }
}

flow bonus {
  in  who:   string required
  out wired: string
  first = run pay(who: who)
  transfer = run wire(who: first.result)
  transfer.result -> wired
}

flow greet {
  header "x-a11-tenant" as tenant default "none"
  header "x-a11-api-key" as key default ""
  out said: string
  payment = run pay(who: tenant)
  strformat("%s with %s", payment.result, len(key)) -> said
}
"""


class Bank:
    def __init__(self, held=(), broken=()):
        self.started, self.broken = [], set(broken)
        self.held, self.gates = set(held), defaultdict(asyncio.Event)
        registry = ActionRegistry()

        @registry.action
        async def pay(who: str, action: Action) -> str:
            self.started.append(who)
            if who in self.held:
                await self.gates[who].wait()
            if who in self.broken:
                raise ConnectionError("no answer from postgres://bank:hunter2hunter2@db/ledger")
            return f"paid {who}"

        @registry.action(confirm=True)
        async def wire(who: str) -> str:
            self.started.append(f"wire {who}")
            return f"wired, {who}"

        self.flows = flow.register(SOURCE, registry)
