"""An application whose flows fail, wait and ask twice, for the tests of the page's faults."""

import asyncio
import threading

from flow_lsp import ActionRegistry, testing

SOURCE = """
flow twice {
  in  message: string required
  out reply:   string stream

  first = run send(what: "flowers")
  second = run send(what: "savings") after first
  first.result then second.result -> reply
}

flow both {
  in  message: string required
  out reply:   string stream

  first = run send(what: "flowers")
  second = run send(what: "savings")
  first.result then second.result -> reply
}

flow slow {
  in  message: string required
  out reply:   string stream

  held = run hold()
  held.result -> reply
}
"""

registry = ActionRegistry()
testing.ScriptedModel("Fine.", forever=True).register(registry)


@registry.action(confirm=True)
def send(what: str) -> str:
    return f"sent {what}. "


@registry.action
async def hold() -> str:
    await asyncio.Event().wait()


@registry.action
def block() -> str:
    threading.Event().wait()


@registry.action
def weigh(item: str) -> int:
    return {"tea": 2, "cups": 5}[item]
