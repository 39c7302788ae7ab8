"""A desk whose model looks an order up and then refunds it. `ledger` has all that it does."""

import asyncio
from decimal import Decimal
from pathlib import Path

from flow_lsp import ActionRegistry, testing

FLOW = """
flow desk {
  in  message:  string required
  in  history:  any stream
  in  state:    object
  out reply:    string stream
  out remember: object

  hello = run greet(name: "Ada")
  model = run interact_with_llm(interactions: history then message)
    with "x-a11-allowed-llm-actions": "find_order,refund"
    after hello
  hello.result then model.text_output -> reply
  ({asked: default(state.asked, 0) + 1}) -> remember
}
"""
registry = ActionRegistry()


def enter(entry):
    with open("ledger", "a") as ledger:
        print(entry, file=ledger)


def ledger_of(folder):
    return Path(folder, "ledger").read_text().splitlines()


@registry.action
async def greet(name: str) -> str:
    enter("greet")
    return f"Hello, {name}. "


@registry.action
async def find_order(order: str) -> Decimal:
    enter(f"find {order}")
    return Decimal("12.50")


@registry.action(confirm=True)
async def refund(order: str, amount: Decimal) -> str:
    enter(f"refund {order}")
    await asyncio.sleep(600 if order == "slow" else 0)
    return "done"


def answer(request):
    enter(f"model {len(request.messages)}")
    asked = max(at for at, each in enumerate(request.messages) if each.role == "user" and each.text)
    if not (order := request.messages[asked].text.partition("refund ")[2]):
        return "How can I help?"
    match len(request.messages) - asked:
        case 1:
            return ["Let me look. ", testing.ToolCall("find_order", {"order": order})]
        case 3:
            return testing.ToolCall("refund", {"order": order, "amount": "12.50"})
    return f"Refunded {order}: {request.messages[-1].results[-1].text}"


testing.ScriptedModel(answer, forever=True).register(registry)
