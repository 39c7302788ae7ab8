"""Arithmetic, conditionals, inner pipelines, amounts, named arguments and defaults."""

import pytest
from pydantic import PositiveInt

from flow_lsp import ActionRegistry, flow, testing
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import live_catalogue
from tests.rules.checking import findings, in_flow

ABOVE = """struct Line {
  price: decimal required
  note:  string
  parts: list[integer]
  code:  string default "1"
}
flow price {
  in  sku:   string required
  in  count: integer default 1
  out due:   decimal
  out label: string
  decimal(count) -> due
  sku -> label
  [] as Line[] -> _
}"""
PORTS = """in lines: Line stream
in n: integer required
in maybe: integer
in pause: duration required
out whole: integer stream
out money: decimal stream
out texts: string stream
"""


def check(statement):
    ports = [line for line in PORTS.splitlines() if line.split()[1][:-1] in statement]
    in_flow("\n".join([*ports, statement]), above=ABOVE)


@pytest.mark.parametrize(
    "statement",
    [
        "n * 2 % 3 -> whole",
        'lines | first ("2") | pace (0.5) | pace ("1s") -> _',
        'in sold: Line required\ngreatest(sold.code, "a") -> texts',
        "in size: integer default 0\nlines | first size -> _",
        "in size: integer default -1\nif size >= 0 { lines | first size -> _ }",
        "out one: any\nlines | group by it.price > 1 | where it.key == true -> one",
        "held = node()\nlines -> held\nheld | where time(it.note) < now() -> _",
        "round(n / 2) -> whole",
        "lines | map round(it.price / n, 2) -> money",
        "text(pause / 2 + pause * n) -> texts",
        "least(maybe, n) * 2 -> whole",
        "maybe * 2 if maybe != null else 0 -> whole",
        "0 if not maybe else -maybe -> whole",
        'lines | map strformat("%s", it.note) if it.note else "" -> texts',
        "(lines | map len(it.parts) * maybe | sum) if maybe else 0 -> whole",
        "lines | where it.parts | map (it.parts | flatten | sum it * n) -> whole",
        "lines | group by it.note | map (it.values | flatten | sum it.price) -> money",
        'let known = lines | where it.note | index by it.note\nknown["a"].price -> money',
        "lines | first n | batch (n + 1) within pause | map len(it) -> whole",
        'lines | map price(sku: "a", count: maybe).due retry n backoff pause -> money',
        'lines | map price("a", count: 2).label timeout 1s -> texts',
        "in size: integer default 10\nsize * 2 -> whole",
        "in by: integer required\nlines | group by == 2 | map len(it) -> whole",
        "bad = node()\nlines | try map it.price / n into bad -> _\nbad.value.price -> money",
    ],
)
def test_what_is_sound(statement):
    check(statement)


@pytest.mark.parametrize(
    "statement",
    [
        "n / 2 -> texts  # error: type.mismatch",
        "n / 0 -> _  # error: type.no-result",
        "pause * pause -> _  # error: type.no-result",
        "pause % 2 -> _  # error: type.no-result",
        "-now() -> _  # error: type.no-result",
        "maybe * 2 -> whole  # warning: type.missing-value",
        "-maybe -> whole  # warning: type.missing-value",
        "round(maybe) + 1 -> whole  # warning: type.missing-value",
        "0 if maybe else maybe + 1 -> whole  # warning: type.missing-value",
        "lines | index by it.note -> _  # warning: type.missing-value",
        "lines | first maybe -> _  # warning: type.missing-value",
        "[n] + 1 -> _  # error: type.operand",
        '"line " + text(n) -> _  # error: type.operand',
        'n * "two" -> _  # error: type.operand',
        "text(n) + text(n) -> _  # warning: type.operand",
        "lines | try map it + 1 -> _  # warning: type.operand",
        "least(pause, time(0)) -> _  # warning: type.operand",
        "in size: integer default 0\nlines | window size -> _  # warning: type.amount",
        "in size: integer default -1\nlines | first size -> _  # warning: type.amount",
        'lines | first ("many") -> _  # error: type.amount',
        "lines | first (-1) -> _  # error: type.amount",
        "lines | first (1.5) -> _  # error: type.amount",
        "lines | map it parallel (0) -> _  # error: type.amount",
        'lines | pace ("soon") -> _  # error: type.amount',
        'header "x-most" as most default "all"\nlines | first most -> _  # warning: type.amount',
        "in sold: Line required\nlines | first sold.code -> _  # warning: type.amount",
        "round(n / 2, 0.01) -> _  # warning: type.argument",
        "in sold: Line required\nround(sold.code, 2) -> _  # warning: type.operand",
        "in sold: Line required\n(-sold.code) -> _  # warning: type.operand",
        "in sold: Line required\ngreatest(sold.code, 0) -> _  # warning: type.operand",
        'least(n, "many") -> _  # warning: type.operand',
        "greatest([n], 0) -> _  # warning: type.operand",
        "lines | batch 2 | sort -> _  # warning: type.operand",
        "abs(n or time(0)) -> _  # warning: type.union-member",
        "out due: time\n(n or time(0)) + pause -> due  # warning: type.union-member",
        "lines | first pause -> _  # error: type.amount",
        "lines | first (n / 2) -> _  # warning: type.amount",
        "lines | first lines -> _  # error: type.amount",
        "lines.price if n else 0 -> money  # error: sequence.read-in-arm",
        "lines | map (it.parts | flatten) -> whole  # error: sequence.inner-pipeline",
        "lines | map (it.prats | flatten | count) -> whole  # error: form.unknown-field",
        "lines | group by it.note | map it.value -> _  # error: form.unknown-field",
        "lines | map it.note retry 2 -> _  # error: form.tail-without-action",
        'lines | map price("a", 2) -> _  # error: form.argument-names',
        'lines | map price(sku: "a", sku: "b") -> _  # error: form.argument-names',
        'lines | map price(skew: "a") -> _  # error: name.unknown-port',
        "lines | map price(count: 2) -> _  # error: sequence.missing-input",
        "lines | map price(sku: it.note) -> _  # warning: type.missing-value",
        'lines | map price(sku: "a", count: "b") -> _  # error: type.mismatch',
        'run price(sku: "a") retry 2 on UNAVAILBLE  # error: form.unknown-status-code',
        'run price(sku: "a") retry 2 on CANCELLED  # error: form.unknown-status-code',
        "in sizes: integer stream default 1  # error: form.port-default",
        "out size: integer default 1  # error: form.port-default",
        'in sizes: integer[] default ["a"]  # error: form.port-default',
        "in line: Line default {price: 1, nope: 2}  # error: form.port-default",
        'in wait_for: duration default "soon"  # error: form.port-default',
    ],
)
def test_what_is_not(statement):
    check(statement)


def test_a_literal_amount_in_parentheses_converts_as_any_value_does():
    plan = flow.loads("""
        flow top {
          out kept: integer stream
          [1, 2, 3] | flatten | first ("2") | pace (0.5) -> kept
        }
    """).main
    assert testing.run(plan.invoke()) == {"kept": [1, 2]}


@pytest.mark.parametrize(
    ("statement", "codes"),
    [
        ("run pack(boxes: n)", ["flow.type.constraint"]),
        ("run pack(boxes: n or 1)", []),
        ("if n > 0 { run pack(boxes: n) }", []),
    ],
)
def test_a_default_is_held_to_the_place_that_its_input_reaches(statement, codes):
    registry = ActionRegistry()

    @registry.action
    def pack(boxes: PositiveInt) -> None: ...

    env = Environment([lambda: live_catalogue(registry)])
    found = findings(f"flow f {{\n in n: integer default 0\n {statement}\n}}", env)
    assert [each.code for each in found] == codes
