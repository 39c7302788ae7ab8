"""Flows that have every part of a diagram, and texts that try to be more than text."""

import json

from flow_lsp.base.lines import LineIndex
from flow_lsp.rules.checker import check
from flow_lsp.schema.environment import Environment
from flow_lsp.view.drawing import diagrams_of
from tests import catalogues

HOSTILE = [
    "</script><b>bold</b>",
    '"]--> x[y]',
    "`tick` **star** _low_",
    "[a](javascript:alert(1))",
    "![a](http://127.0.0.1/a.png)",
    "<img src=x onerror=alert(1)>",
    "<!-- &amp; #35; \\N \\l \\",
    "$$x^2$$ fa:fa-car %%{init}%%",
    "end; style n0 fill:#f00;",
    "direction LR é 😀",
]

HOSTILE_FLOW = "flow hostile {{\n  describe {}\n  out texts: string stream {}\n{}}}\n".format(
    json.dumps(" ".join(HOSTILE), ensure_ascii=False),
    json.dumps(HOSTILE[0]),
    "".join(f"  {json.dumps(text, ensure_ascii=False)} -> texts\n" for text in HOSTILE),
)

ORDER = """flow order {
  in  items: string stream
  out total: number
  out notes: string stream
  header "x-till" as till

  prices = node()
  for item in items parallel 3 {
    quote = call price(item: item) with "x-till": till
    quote.euros -> prices
  }
  let due = prices | sum
  if due > 100 {
    fail out_of_range "too dear"
  } else if due > 0 {
    paid = run pay(euros: due) timeout 5s
    due -> total after paid
  } else {
    "free" -> notes
  }
  repeat n = 0 max 4 {
    n <- n + 1
    until n > 2
  }
  echo = run price(item: "tip")
  echo.hints | first 2 -> notes
}
"""

_TEXT, _NUMBER = catalogues.port("item", "string"), catalogues.port("euros", "number")
_ACTIONS = catalogues.catalogue(
    (
        catalogues.action(
            "price",
            inputs=(_TEXT,),
            outputs=(_NUMBER, catalogues.port("hints", "string", unary=False)),
        ),
        catalogues.action("pay", description="Takes the money.", inputs=(_NUMBER,), confirm=True),
    )
)


def drawn(source):
    text = source.encode()
    analysis = check(text, Environment([lambda: _ACTIONS]))
    return diagrams_of(analysis.program, LineIndex(text), analysis.diagnostics)


def chain(steps):
    """A flow of so many calls, each reading the one before and now and then an earlier one."""
    lines = ["flow add {\n  in a: integer\n  in b: integer\n  out sum: integer\n  a + b -> sum\n}"]
    lines.append("flow long {\n  in start: integer\n  out last: integer")
    lines.append("  s0 = run add(a: start, b: 1)")
    for at in range(1, steps):
        other = f"s{at - 4}.sum - s{at - 4}.sum" if at % 5 == 4 else "1"
        lines.append(f"  s{at} = run add(a: s{at - 1}.sum, b: {other})")
    return "\n".join([*lines, f"  s{steps - 1}.sum -> last", "}\n"])


def repeated_chain(steps):
    """`many` runs the chain once for each of its `xs`."""
    many = "flow many {\n  in  xs: integer stream\n  out ys: integer stream\n  for x in xs {\n"
    return many + "    one = run long(start: x)\n    one.last -> ys\n  }\n}\n" + chain(steps)
