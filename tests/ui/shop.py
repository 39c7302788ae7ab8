"""A small application for the page's tests."""

import asyncio

from flow_lsp import ActionRegistry, flow, testing

SOURCE = """
struct Address {
  street: string required "With its number."
  floor:  integer 0..99 default 0
  speed:  string one of ["post", "van"] default "post"
}

flow ship {
  describe "Sends parcels to an address."
  in  to:      Address required "Where they go."
  in  parcels: string stream "What is in each."
  in  weight:  number
  in  fragile: bool
  in  within:  duration
  in  extra:   any
  out labels:  string stream
  out summary: object
  header "x-api-key" as key "The carrier's key."

  for parcel in parcels parallel 2 {
    printed = run label(text: parcel, street: to.street)
    printed.result -> labels
  }
  if to.speed == "van" { log warning "a van is dear" }
  ({to: to, weight: weight, fragile: fragile, within: within, extra: extra}) -> summary
}

flow echo {
  describe "Says back what it is told."
  in  message:  string required
  in  state:    object
  out reply:    string stream
  out remember: object

  if message == "pay" {
    paid = run pay(euros: 9007199254740993, note: "a\u202eb")
    paid.result -> reply
  } else if message == "wait" {
    slow = run hold()
    slow.result -> reply
  } else {
    message -> reply
  }
  ({last: message}) -> remember
}

flow agent {
  describe "A model with tools."
  in  question: string required
  out answer:   string stream

  model = run interact_with_llm(interactions: question)
    with "x-a11-allowed-llm-actions": "label,pay"
  model.text_output -> answer
}
"""


def _model(request):
    last = request.messages[-1]
    if len(request.messages) > 1:
        return "The label is **printed**."
    return [
        testing.ToolCall("label", {"text": last.text, "street": "Quay 1"}),
        testing.ToolCall("pay", {"euros": 3, "note": "stamps"}),
    ]


registry = ActionRegistry()
testing.ScriptedModel(_model, forever=True).register(registry)


@registry.action
def label(text: str, street: str) -> str:
    return f"{text} for {street}"


@registry.action(confirm=True)
def pay(euros: int, note: str) -> str:
    return f"paid {euros}"


@registry.action
async def hold():
    yield "So far"
    await asyncio.Event().wait()


def program():
    return flow.register(SOURCE, registry.copy(), "shop.flow")
