"""Streams, destinations and value reads."""

import pytest

from flow_lsp import Duration
from tests.runtime.flows import fails

LONG = list(range(100_000))
"""Far more than a writer may be ahead of a reader."""


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("n.same then n.same | count -> a", [200_000]),
        ("g = run gather(items: n.same)\nn.same | count -> a after g", [100_000]),
        ("n.same + 1 -> a\nn.same -> _", [1]),
        ("n.same | first 0 -> a\nn.same | count -> a", [100_000]),
        ("if false { n.same -> a }\nn.same | count -> a", [100_000]),
        ("zip(n.same, (n.same | drop 99990)) | first 1 -> a", [[0, 99_990]]),
        ("zip(n.same, (n.same | count)) | first 1 -> a", [[0, 100_000]]),
        ("let all = n.same | count\nn.same | map it + all | last 1 -> a", [199_999]),
        ("for x in (n.same | first 2) { n.same | count -> a }", [100_000, 100_000]),
    ],
)
async def test_readers_never_stall_one_another(host, body, wanted):
    assert await host.a(f"n = run echo(values: xs)\n{body}", LONG) == wanted


@pytest.mark.parametrize(
    ("body", "xs", "wanted"),
    [
        ("xs -> a", [None, b"", {"k": [b"\xff", Duration(5)]}], None),
        ("xs.k -> a", [], []),
        ("xs.k[0] -> a", [{"k": [1]}, 2], [1, None]),
        ("zip(xs, (xs | first 1)) -> a", [1, 2], [[1, 1], [2, None]]),
        ("xs | map b64decode(it) | first 1 -> a", ["YQ", "%"], [b"a"]),
        ("skip 1 xs\nif false { skip 1 xs }\nxs -> a", [1, 2, 3], [3]),
        ("skip xs | map b64decode(it)\nxs -> a", ["%"], ["%"]),
        ("n = node()\nn | count -> a", [], [0]),
        ("n = node()\nd = drain n\nd.ok then n -> a", [], [True]),
        ("[xs.k, xs.j] -> a", [{"k": 1, "j": 2}, {"k": 3}], [[1, 2]]),
        ("repeat max 3 { [xs] -> a }", [1, 2], [[1], [2], [None]]),
        ("[1, 2] | flatten | map [it, xs] -> a", [7, 8], [[1, 7], [2, 8]]),
        ("let v = xs\nlet w = xs\n[v, w] -> a", [1, 2], [[1, 1]]),
        ("let v = xs\nadvance v\nadvance v\nv then [v] -> a", [1, 2], [[None]]),
        ("let k, j = xs\n[k, j] -> a", [{"k": 1, "j": None}], [[1, None]]),
        ("let k, j = xs\n[k, j] -> a", [[5, 6]], [[5, 6]]),
        ('let v = xs | map b64decode(it)\n"fine" -> a', ["%"], ["fine"]),
        ("c = run square(n: 3)\nif c.result > 3 { c.result + 1 -> a }", [], [10]),
    ],
)
async def test_what_a_source_gives(host, body, xs, wanted):
    assert await host.a(body, xs) == (xs if wanted is None else wanted)


async def test_a_pipeline_with_two_destinations_runs_once(host):
    outputs = await host.run("xs | log -> a, b", [1, 2])
    assert outputs == {"a": [1, 2], "b": [1, 2]}
    assert [entry.value for entry in host.log] == [1, 2]


async def test_the_discard_runs_its_stages(host):
    with fails("INVALID_ARGUMENT"):
        await host.run("xs | map b64decode(it) -> _", ["%"])


async def test_stopping_early_leaves_the_producer_running(host):
    body = "d = run drip(gaps: xs)\nd.drops | first 1 -> a\nrun mark(what: d.drops | count)"
    assert await host.a(body, [1, 2, 3]) == [1]
    assert host.happened == [3]


async def test_a_one_value_source_is_counted_only_when_read_as_a_value(host):
    above = "flow pass { in v: any\nout w: any stream\n%s -> w }"
    body = "p = run pass(v: xs | where true)\np.w -> a"
    assert await host.a(body, [1, 2], above=above % "v") == [1, 2]
    with fails("INVALID_ARGUMENT", "`v`"):
        await host.a(body, [1, 2], above=above % "[v]")


async def test_into_is_a_writer_also_from_a_loop(host):
    body = "n = node()\nfor x in xs { x | try map b64decode(it) into n -> b }\nn.code -> a"
    outputs = await host.run(body, ["%", "YQ", "%"])
    assert outputs == {"a": ["INVALID_ARGUMENT"] * 2, "b": [b"a"]}


async def test_a_branch_holds_its_destination_open_until_it_ends(host):
    body = """
        n = node()
        if true {
          s = run nap(ms: 5)
          m = run mark(what: "branch") after s
          if false { 1 -> n }
        }
        run mark(what: "closed") after n
    """
    await host.run(body)
    assert host.happened == ["branch", "closed"]
