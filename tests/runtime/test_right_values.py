"""What has no right answer fails, with its place and its cause; and decimals stay exact."""

from decimal import Decimal
from itertools import permutations

import pytest

from flow_lsp import flow
from tests.runtime.flows import ONE, fails

SEND = """
flow send {
  in  to:    string required
  in  times: integer
  out sent:  any
  [to, times] -> sent
}
"""
TOTAL = """
struct Line { price: decimal required }
flow total {
  in  lines: Line stream
  in  tip:   decimal required
  out sum:   decimal
  out none:  decimal
  (lines | sum it.price) + tip -> sum
  0 -> none
}
"""


@pytest.mark.parametrize(
    ("stages", "named"),
    [
        ("map 1 + it.n - it.fee", "`it.fee` is null, and `-`"),
        ("map it.fee + 1", "`it.fee` is null, and `+`"),
        ('map strformat("%2$s %1$s", it.n, lower(it.fee))', "`lower(it.fee)` is null"),
        ('map join([it.n, it.fee], "/")', "`it.fee` is null, and `join`"),
        ("map join([...[1], it.fee])", "item 1 of `[...[1], it.fee]` is null"),
        ("map it.fee | join", "map it.fee` is null"),
        ('map it.fee | strformat "%s"', "map it.fee` is null"),
    ],
)
async def test_a_failure_names_what_was_null(host, stages, named):
    with fails("INVALID_ARGUMENT", named):
        await host.run(f"xs | {stages} -> a", [{"n": 1}])


async def test_a_failure_has_the_line_of_its_operation(host):
    with fails("INVALID_ARGUMENT", "pear") as caught:
        await host.run("xs | map {\n  n: 1,\n  m: it + 1,\n} -> a", ["pear"])
    assert (caught.value.sites[0].line, caught.value.sites[0].text) == (7, "it + 1")


async def test_a_null_is_not_replaced_into_a_text(host):
    assert await host.a('xs | map replace("data/X", "X", it) -> a', [None, "b"]) == [None, "data/b"]


@pytest.mark.parametrize(
    ("stage", "wanted"),
    [("sum", [3]), ("avg", [1.5]), ("min", [1]), ("max", [2]), ("sort", [1, 2, None])],
)
async def test_try_covers_one_value_of_a_stage_that_takes_them_all(host, stage, wanted):
    outputs = await host.run(f"xs | try {stage} into b -> a", [2, "pear", None, {}, 1])
    assert (outputs["a"], len(outputs["b"])) == (wanted, 2)


@pytest.mark.parametrize("values", list(permutations(["n/a", "10", "9", 5])))
async def test_min_and_max_agree_with_sort_in_any_order(host, values):
    for stage, wanted in [("min", 5), ("max", "10")]:
        outputs = await host.run(f"xs | try {stage} into b -> a", values)
        assert (outputs["a"], [each["value"] for each in outputs["b"]]) == ([wanted], ["n/a"])


async def test_a_number_that_lost_still_makes_later_texts_numbers(host):
    assert await host.a("xs | max -> a", [5, *["7"] * 40_000, "10"]) == ["10"]
    assert await host.a('xs | map greatest("10", "9", it) -> a', [5]) == ["10"]


async def test_a_hole_that_cannot_be_read_does_not_fit(host):
    lines = ["1s [1]", "soon [1]", "1s [1"]
    assert await host.a('xs | match "{:duration} {:json}" | map it[1] -> a', lines) == [[1]]


async def test_bytes_that_are_not_text_are_still_distinct(host):
    assert await host.a("xs | distinct -> a", [b"\xff", b"\xfe", b"\xff"]) == [b"\xff", b"\xfe"]


@pytest.mark.parametrize(("xs", "got"), [([None], "null"), ([], "nothing")])
async def test_a_handler_never_sees_a_required_input_that_is_missing(host, xs, got):
    async def handler(action):
        host.happened.append(await action["what"].consume(allow_none=True))

    host.add("need", handler, {"what": ONE | {"required": True}})
    for late in ("", "| pace 1ms"):
        body = f"n = try run need(what: 0 then xs {late} | drop 1 | first 1)\nn.status.message -> a"
        assert await host.a(body, xs) == [f"`need` needs a value for `what`, and got {got}"]
    assert host.happened == []


async def test_a_parameter_that_allows_none_takes_null(host):
    @host.registry.action
    def maybe(what: str | None) -> str:
        return repr(what)

    assert await host.a("m = run maybe(what: xs | first 1)\nm.result -> a", [None]) == ["None"]


async def test_an_action_used_as_a_function_needs_a_value(host):
    outputs = await host.run("xs | try map square(it) into b -> a", [None, 2.5, 3.0])
    assert outputs["a"] == [9] and type(outputs["a"][0]) is int
    assert [each["message"] for each in outputs["b"]] == [
        "`square` needs a value for `n`, and got null",
        "the input `n` of `square` is wrong: `2.5` is not an integer",
    ]


async def test_a_fraction_fails_the_call_of_a_flow(host):
    body = 's = try run send(to: "a", times: xs | first 1)\ns.status.code -> a'
    assert await host.a(body, [1.5], above=SEND) == ["INVALID_ARGUMENT"]


async def test_an_argument_that_fails_is_reported_before_its_absence(host):
    with fails("INVALID_ARGUMENT", "`it.name` is null"):
        body = 'try run send(to: xs | first 1 | map strformat("%s", it.name))'
        await host.run(body, [{}], above=SEND)


async def test_a_decimal_port_makes_decimals(host):
    body = 't = run total(lines: xs, tip: "0.10")\n[t.sum, t.none] -> a'
    [amounts] = await host.a(body, [{"price": 0.1}, {"price": 0.2}], above=TOTAL)
    assert repr(amounts) == repr([Decimal("0.40"), Decimal(0)])


async def test_a_decimal_field_has_exact_constraints(host):
    above = 'struct Fee { due: decimal 0.1..0.3 default "0.30" }'
    xs = [{"due": "0.10"}, {}, {"due": "0.30000000000000000001"}]
    assert await host.a("xs | try map text((it as Fee).due) -> a", xs, above=above) == [
        "0.10",
        "0.30",
    ]


async def test_a_chunk_keeps_a_decimal(host):
    amount = Decimal("12345678901234567890.10")
    body = "xs | map [from_chunk(to_chunk(it)), text(to_chunk({n: it}))] -> a"
    assert repr(await host.a(body, [amount])) == repr([[amount, f'{{"n":{amount}}}']])


@pytest.mark.parametrize("is_registered", [True, False])
async def test_a_strict_run_does_not_start_with_a_warning(host, is_registered):
    def plan(comment):
        source = f"flow main {{\nout n: integer\nrun mark(what: 1)\nlen(5) -> n {comment}\n}}"
        return (flow.register(source, host.registry) if is_registered else flow.loads(source)).main

    with fails("INVALID_ARGUMENT", "flow.type.argument") as caught:
        await plan("").invoke(registry=host.registry, strict=True)
    assert (caught.value.sites[0].line, host.happened) == (4, [])
    assert await plan("").invoke(registry=host.registry) == {"n": 0}
    ignoring = plan("# flow: ignore[flow.type.argument]")
    assert await ignoring.invoke(registry=host.registry, strict=True) == {"n": 0}
