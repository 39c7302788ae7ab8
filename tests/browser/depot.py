"""An application whose flows fail, wait and ask twice, for the tests of the page's faults."""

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

flow shares {
  in  total:   integer required
  in  people:  integer stream
  in  api_key: string
  out each:    number stream

  for n in people {
    let guests = n - 1
    let share = total / guests
    share | map it * 2 -> each
  }
}

flow weights {
  in  items: string stream
  out kilos: integer stream

  for item in items {
    weighed = try run weigh(item: item)
    weighed.result -> kilos
  }
}

flow outer {
  in  size:  integer required
  out kilos: integer stream

  inner = run weights(
    items: (
      ["tea", "cups", "tea", "cups", "tea", "cups", "tea"] |
        flatten |
        where len(it) > 0 |
        where len(it) < 99 |
        where len(it) < 98 |
        where len(it) < 97 |
        where 12 / size > 0
    )
  )
  inner.kilos -> kilos
}

flow labels {
  in  sizes: integer stream
  out kilos: integer stream

  for size in sizes parallel 3 {
    weighed = run rounded(kilos: 6 / size)
    weighed.result -> kilos
  }
}

flow stuck {
  out text: string

  blocked = run block()
  blocked.result -> text
}

flow models {
  out text: string stream

  short = run interact_with_llm(interactions: "Hello")
  long = run interact_with_llm(interactions: "Hello there, and again")
  late = run interact_with_llm(interactions: "wait") after short, long
  short.text_output then long.text_output then late.text_output -> text
}

flow copies {
  in  text:  string required
  in  token: string required
  out lines: any stream

  [text, text, text, text, {password: 12345, note: strformat("with %s", token)}] | flatten -> lines
}
"""


def _answer(request):
    return "On and on. " * 1000 if request.messages[-1].text == "wait" else "Fine."


registry = ActionRegistry()
testing.ScriptedModel(_answer, delay=0.05, forever=True).register(registry)


@registry.action(confirm=True)
def send(what: str) -> str:
    return f"sent {what}. "


@registry.action
def block() -> str:
    threading.Event().wait()


@registry.action
def weigh(item: str) -> int:
    return {"tea": 2, "cups": 5}[item]


@registry.action
def rounded(kilos: float) -> int:
    return round(kilos)
