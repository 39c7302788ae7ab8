"""Limits, fairness, and flows that are very long, deep or many."""

import asyncio

import pytest

from flow_lsp import Limits, flow
from tests.runtime.flows import MANY, fails

BUSY = "repeat { until false }"
COUNTDOWN = """
    flow down {
      in n: integer required
      out depth: integer
      if n == 0 { 0 -> depth } else {
        d = run down(n: n - 1)
        d.depth + 1 -> depth
      }
    }
"""


@pytest.mark.parametrize(
    ("name", "amount", "body"),
    [
        ("max_loop_passes", 50, BUSY),
        ("max_loop_passes", 50, "for x in xs { x -> _ }"),
        ("max_live_steps", 50, "for x in xs parallel 99 { run linger() }"),
        ("max_call_depth", 50, "run down(n: 60)"),
        ("max_value_bytes", 1000, "xs | collect -> a"),
        ("max_value_bytes", 1000, 'repeat s = "ab" max 99 { s <- join([s, s]) }'),
        ("max_value_bytes", 10**6, "repeat s = [] max 99 { s <- [s, s]\ntext(s) -> _ }"),
        ("max_buffered_bytes", 4000, "xs | sort -> _"),
        ("max_buffered_bytes", 4000, "c = run count-up(upto: 9999)\nc.numbers then c.numbers -> _"),
    ],
)
async def test_past_a_limit_a_run_fails_even_under_try(host, name, amount, body):
    with fails("RESOURCE_EXHAUSTED", name):
        limits = Limits(**{name: amount})
        await host.run(f"try {{\n{body}\n}}", [*range(999)], above=COUNTDOWN, limits=limits)


async def test_what_is_kept_for_a_late_reader_is_named(host):
    body = "c = run count-up(upto: 9999)\nc.chatter -> _ after c"
    with fails("RESOURCE_EXHAUSTED", "`c.chatter`"):
        await host.run(body, limits=Limits(max_buffered_bytes=4000))


async def test_time_is_limited(host):
    with fails("DEADLINE_EXCEEDED", "max_seconds"):
        await host.run(BUSY, limits=Limits(max_seconds=0.02))
    with fails("DEADLINE_EXCEEDED", "timeout") as caught:
        await host.run("n = node()\nn -> a\n{ l = run linger()\nl.early -> n }", timeout=0.2)
    assert caught.value.sites[0].text == "run linger()"


def test_a_limit_must_be_above_zero():
    with fails("INVALID_ARGUMENT", "max_live_steps"):
        Limits(max_live_steps=0)


@pytest.mark.parametrize("body", [BUSY, "f = run flood()\nf.values | count -> a", "run flood()"])
async def test_a_busy_run_starves_no_other_and_can_be_cancelled(host, body):
    async def flood(action):
        while True:
            await action["values"].put(1)

    host.add("flood", flood, outputs={"values": MANY})
    busy = asyncio.create_task(host.run(body))
    assert await host.a("n = run nap(ms: 20)\nn.slept -> a") == [20]
    assert not busy.done()
    busy.cancel()
    await asyncio.wait([busy])
    assert asyncio.all_tasks() == {asyncio.current_task()}


@pytest.mark.parametrize(
    "reading",
    [
        "let n = c.numbers | count\nlet m = c.chatter | count\nn + m -> a",
        "(c.numbers | count) + (c.chatter | count) -> a",
        "let n = c.numbers | count\nlet m = c.chatter | count\n1 | map n + m -> a",
    ],
)
async def test_the_reads_of_an_expression_run_together(host, reading):
    body, limits = f"c = run count-up(upto: 9999)\n{reading}", Limits(max_buffered_bytes=50_000)
    assert await host.a(body, limits=limits) == [19_998]


async def test_a_long_stream_is_never_held_whole(host):
    class Counted:
        alive = most = 0

        def __init__(self):
            Counted.alive += 1
            Counted.most = max(Counted.most, Counted.alive)

        def __del__(self):
            Counted.alive -= 1

    async def make(action):
        for _ in range(20_000):
            await action["values"].put(["x" * 1000, Counted()])

    host.add("make", make, outputs={"values": MANY})
    body = "m = run make()\ne = run echo(values: m.values)\ne.same | where it | count -> a"
    assert await host.a(body) == [20_000]
    assert Counted.most < 4000


async def test_a_thousand_runs_at_once(host):
    body = """
        let n = xs
        c = run count-up(upto: 3)
        w = run nap(ms: 50)
        for x in c.numbers parallel 2 {
          s = run square(n: x + n) after w
          s.result -> b
        }
        n -> a
    """
    plan = host.plan(body)
    results = await asyncio.gather(*(plan.invoke(xs=n) for n in range(1000)))
    found = [(each["a"], sorted(each["b"])) for each in results]
    assert found == [([n], [(n + x) ** 2 for x in (1, 2, 3)]) for n in range(1000)]


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        pytest.param("xs" + " | map it + 1" * 3000 + " -> a", 3000, id="stages"),
        pytest.param("xs" + " + 1" * 3000 + " -> a", 3000, id="terms"),
        pytest.param("xs" + " then 1" * 3000 + " | sum -> a", 3000, id="thens"),
        pytest.param("xs" + ".k" * 3000 + " -> a", None, id="fields"),
        pytest.param("(" * 120 + "xs" + " | map it + 1)" * 120 + " -> a", 120, id="pipelines"),
        pytest.param("len(" * 120 + "xs" + ")" * 120 + " -> a", 0, id="functions"),
        pytest.param("xs | " + "map (xs | " * 60 + "count" + ")" * 60 + " -> a", 1, id="reads"),
        pytest.param("for x in xs {\n" * 120 + "1 -> a" + "\n}" * 120, 1, id="loops"),
        pytest.param("if false {\n0 -> a\n} else " * 100 + "{\n1 -> a\n}", 1, id="branches"),
        pytest.param("d = run down(n: 1000)\nd.depth -> a", 1000, id="calls"),
    ],
)
async def test_length_and_depth_need_no_recursion(host, body, wanted):
    assert await host.a(body, [0], above=COUNTDOWN) == [wanted]


async def test_a_chain_of_a_thousand_flows_or_names():
    ports = "in x: integer required\nout y: integer\n"
    flows = [f"flow f{n} {{ {ports}c = run f{n + 1}(x: x + 1)\nc.y -> y }}" for n in range(1000)]
    lets = "".join(f"let v{n + 1} = v{n} + 1\n" for n in range(1000))
    program = flow.loads(
        "\n".join([*flows, f"flow f1000 {{ {ports}let v0 = x\n{lets}v1000 -> y }}"])
    )
    assert await program["f0"].invoke(x=0) == {"y": 2000}
