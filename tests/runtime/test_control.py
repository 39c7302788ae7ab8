"""Loops, branches, blocks, waits, and what `try` covers."""

import pytest

from tests.runtime.flows import fails

CRASH = 'c = try run crash(why: "no")\n'


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("repeat s = 1 max 3 { s -> a\nif index == 1 { s <- 5 } }", [1, 1, 5]),
        ("repeat s = 1 max 2 { [s] -> a\ns <- xs | drop 9 }", [[1], [None]]),
        ("repeat max 3 { index -> a\nif index == 1 { until true } }", [0, 1]),
        ("repeat s = 0 max 9 { until s == 1\ns <- s + 1\ns -> a }", [0, 1]),
        ("repeat max 2 { while xs == 1\n[xs] -> a }", [[1], [2]]),
        ("for x in xs { x -> a\nuntil x == 2 }", [1, 2]),
        ("for k, j in zip(xs, xs) { [index, j] -> a }", [[0, 1], [1, 2], [2, 3]]),
        ("for x in (xs | first 2) { xs | count -> a }", [3, 3]),
        ("l = for x in xs { x -> _ }\nl.code -> a", ["OK"]),
        ("if false { 1 -> a } else if xs == 1 { 2 -> a } else { 3 -> a }", [2]),
    ],
)
async def test_loops_and_branches(host, body, wanted):
    assert await host.a(body, [1, 2, 3]) == wanted


async def test_a_parallel_loop_has_no_more_passes_than_it_may(host):
    body = "for x in xs parallel 3 { c = run crowd(ms: 5)\nc.present -> a }"
    assert max(await host.a(body, [0] * 9)) == 3


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        (CRASH + "status c -> a", [{"ok": False, "code": "UNKNOWN", "number": 2, "message": "no"}]),
        (CRASH + "w = wait c\nw.code -> a", ["UNKNOWN"]),
        (CRASH + "c.never | count -> a after c", [0]),
        (CRASH + "n = run nap(ms: 1)\nw = wait all of n, c\nw.code -> a", ["UNKNOWN"]),
        (CRASH + "n = run nap(ms: 50)\nwait first of n, c -> a", [1]),
        ("status xs.ok -> a\nw = wait xs\nw.ok -> a after xs", [True, True]),
        (
            "s = run square(n: 2)\nw = wait s.result\n[w.ok, status s.result.ok] -> a",
            [[True, True]],
        ),
        (
            "l = try run linger()\nn = run nap(ms: 1)\ncancel l after n\nstatus l.code -> a",
            ["CANCELLED"],
        ),
        ("n = run nap(ms: 1)\ncancel n after n\nstatus n.code -> a", ["OK"]),
        (
            "l = try run linger() timeout 5ms\nl.early then l.status.code -> a",
            ["started", "DEADLINE_EXCEEDED"],
        ),
        ("n = node()\nif true { abort n not_found }\nstatus n.code -> a", ["NOT_FOUND"]),
        ("n = node()\nif false { abort n }\nstatus n.code -> a", ["OK"]),
        ("n = node()\n1 -> n\nabort n after n\nn -> a", [1]),
        ("n = node()\nif true { abort n aborted }\np = try n -> b\np.code -> a", ["ABORTED"]),
        ('t = try { if true { fail {code: "data-loss"} } }\nt.code -> a', ["DATA_LOSS"]),
        ("t = try { if true { fail {number: 5} } }\nt.code -> a", ["NOT_FOUND"]),
        ('t = try { if true { fail {code: "OK"} } }\nt.code -> a', ["OK"]),
        ('t = try { if true { fail ok "m" } }\nt.code -> a', ["INTERNAL"]),
        ('t = try { if true { fail "a b" } }\n[t.code, t.message] -> a', [["INTERNAL", "a b"]]),
    ],
)
async def test_statuses(host, body, wanted):
    assert await host.a(body) == wanted


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("l = run linger() timeout 5ms", "DEADLINE_EXCEEDED"),
        ("l = try run linger()\nwait l timeout 5ms", "DEADLINE_EXCEEDED"),
        ("l = run linger()\nn = run nap(ms: 1)\nwait all of n, l timeout 9ms", "DEADLINE_EXCEEDED"),
        ("l = run linger()\nn = run nap(ms: 1)\ncancel l after n", "CANCELLED"),
        ("l = run linger()\nif l.early { fail out_of_range }", "OUT_OF_RANGE"),
        ("l = run linger()\nrun crash(why: l.early | first 1)", "UNKNOWN"),
        ("l = run linger()\nif l.early { abort a not_found }\n1 -> b after a", "NOT_FOUND"),
        (
            'l = run linger()\ntry run gather(items: l.early | map b64decode("%"))',
            "INVALID_ARGUMENT",
        ),
    ],
)
async def test_the_first_failure_is_the_status_and_cancels_the_rest(host, body, code):
    with fails(code):
        await host.run(body)
    assert host.happened == ["linger ended"]


async def test_a_failure_in_a_try_block_ends_only_the_block(host):
    body = """
        t = try {
          l = run linger()
          if l.early { fail aborted }
        }
        n = run nap(ms: 20)
        [t.code, n.slept] -> a
    """
    assert await host.a(body) == [["ABORTED", 20]]
    assert host.happened == ["linger ended"]


async def test_a_flow_can_fail_after_its_outputs_are_complete(host):
    with fails("UNKNOWN", "late"):
        await host.run('1 -> a\nrun crash(why: "late") after a')


async def test_a_tried_pipe_keeps_what_it_wrote_and_covers_no_other_reader(host):
    body = "n = node()\nxs -> n\ntry n | map b64decode(it) -> a\n"
    assert await host.a(body, ["YQ", "%", "YQ"]) == [b"a"]
    with fails("ABORTED"):
        await host.run("n = node()\nif true { abort n aborted }\ntry n -> a\nn -> b")


async def test_a_write_after_an_abort_gets_its_failure(host):
    body = """
        n = node()
        s = { if true { abort n data_loss } }
        p = try 1 -> n after s
        p.code -> a
    """
    assert await host.a(body) == ["DATA_LOSS"]
