"""Generated flows are killed at every write of their journals, and must still end rightly."""

import asyncio
from collections import Counter, defaultdict
from contextlib import suppress
from random import Random

import pytest

from flow_lsp import RunOptions, flow
from flow_lsp.loader.programs import handler_of
from flow_lsp.runtime.api.debugging import Debugger, DebugLoop, attach
from flow_lsp.runtime.api.playback import PlayedRun, Recording
from flow_lsp.runtime.journal import entries
from flow_lsp.runtime.journal.stored_values import StoredValues
from flow_lsp.status import StatusException
from tests.durable.harness import Bank, MemoryStorage


def paid(*names):
    return [f"paid {name}" for name in names]


def in_order(*names):
    return lambda out, _: out == paid(*names)


def is_a_merge(out, *sources):
    return sorted(out) == sorted(v for each in sources for v in each) and all(
        [value for value in out if value in each] == each for each in sources
    )


# Each part has statements, and a test of its output and of the entries that calls were given.
# `X` becomes a name of the part's own.
PARTS = {
    "loop": (
        """for who in ["Xa", "Xa", "Xb"] | flatten {
             step = run pay(who: who)
             step.result -> X
           }""",
        in_order("Xa", "Xa", "Xb"),
    ),
    "parallel loop": (
        """Xn = node()
           for who in ["Xa", "Xb", "Xc"] | flatten parallel 3 {
             step = run post(who: who)
             step.result -> Xn
           }
           Xsum = run pay(who: Xn | join "+")
           Xsum.result -> X""",
        lambda out, given: (
            sorted(out[0][5:].split("+")) == paid("Xa", "Xb", "Xc")
            and {who for who in given if "+" in who} == {out[0][5:]}
        ),
    ),
    "repeat": (
        """repeat Xs = "X" max 3 {
             step = run pay(who: Xs)
             Xs <- step.result
             step.result -> X
           }""",
        in_order("X", "paid X", "paid paid X"),
    ),
    "race": (
        """Xa = run pay(who: "Xa")
           Xb = run pay(who: "Xb")
           Xprize = run post(who: wait first of Xa, Xb | strformat "Xwon%d")
           Xprize.result -> X""",
        lambda out, given: (
            out in (paid("Xwon0"), paid("Xwon1")) and paid(*{w for w in given if "won" in w}) == out
        ),
    ),
    "retry": (
        """Xa = run pay(who: "Xflaky") retry 5 backoff 1ms
           Xa.result -> X""",
        in_order("Xflaky"),
    ),
    "covered failure": (
        """Xa = try run pay(who: "Xbroken")
           Xb = run pay(who: strformat("X%s", Xa.status.code))
           Xb.result -> X""",
        in_order("XUNAVAILABLE"),
    ),
    "timeout": (
        """Xa = try run pay(who: "Xslow") timeout 5ms
           Xb = run pay(who: strformat("X%s", Xa.status.code))
           Xb.result -> X""",
        in_order("XDEADLINE_EXCEEDED"),
    ),
    "mixed streams": (
        """Xa = run count_up(name: "Xa")
           Xb = run count_up(name: "Xb")
           interleave(Xa.result, Xb.result) | map pay(it) -> X""",
        lambda out, _: is_a_merge(out, paid("Xa0", "Xa1", "Xa2"), paid("Xb0", "Xb1", "Xb2")),
    ),
    "unused stream": (
        """Xa = run babble(name: "Xa")
           Xb = run pay(who: Xa.result | join " " | strformat "Xsaid %s")
           Xa.result then Xb.result -> X""",
        lambda out, given: (
            out[:3] == [f"{out[0][0]}.{n}" for n in range(3)]
            and out[3:] == paid(*{who for who in given if "said" in who})
            and out[3].endswith(" ".join(out[:3]))
        ),
    ),
    "stage": (
        """["Xa", "Xb", "Xc", "Xd"] | flatten | map pay(it) parallel 3 unordered
             | map post(it) parallel 2 -> X""",
        lambda out, _: sorted(out) == paid(*paid("Xa", "Xb", "Xc", "Xd")),
    ),
    "timed batches": (
        """Xa = run count_up(name: "Xa")
           Xa.result | pace 1ms | batch 3 within 2ms | map post(join(it, "+")) -> X""",
        lambda out, _: "+".join(each[5:] for each in out) == "Xa0+Xa1+Xa2",
    ),
    "cancel": (
        """Xa = try run count_up(name: "Xa")
           Xb = run pay(who: "Xb")
           cancel Xa after Xb
           Xc = run pay(who: Xa.result | count | strformat "Xgot %d")
           Xc.result -> X""",
        lambda out, given: out == paid(*{who for who in given if "got" in who}),
    ),
    "clock": (
        """Xa = run pay(who: "Xa")
           Xb = run pay(who: strformat("Xat %s", now())) after Xa
           Xb.result -> X""",
        lambda out, given: out == paid(*{who for who in given if "at " in who}),
    ),
    "approval": (
        """Xa = run wire(who: "Xboss") timeout 72h
           Xb = run post(who: Xa.result)
           Xb.result -> X""",
        in_order("paid Xboss"),
    ),
    "flow": (
        """Xa = run twice(who: "Xa")
           Xa.both -> X""",
        in_order("Xa", "paid Xa"),
    ),
    "nested calls": (
        """Xa = run delegate(who: "Xa")
           Xa.result -> X""",
        in_order("Xa"),
    ),
}
TWICE = """
flow twice {
  in  who:  string required
  out both: string stream
  one = run pay(who: who)
  two = run post(who: one.result)
  one.result then two.result -> both
}
"""
NAMES = ("Q", "Z")


def generated(seed):
    kinds = [list(PARTS)[seed % len(PARTS)], Random(seed).choice(list(PARTS))]
    parts = dict(zip(NAMES, kinds, strict=True))
    outputs = "".join(f"out {name}: string stream\n" for name in parts)
    statements = "\n".join(PARTS[kind][0].replace("X", name) for name, kind in parts.items())
    return f"flow main {{\n{outputs}{statements}\n}}{TWICE}", parts


def ended_keys(storage):
    """The keys of the calls whose success is on disk."""
    if not storage.stored:
        return set()
    values = StoredValues(entries.decode_record(storage.stored).seed)
    return {
        values.idempotency_key(entry.scope, entry.path)
        for entry in storage.entries()
        if isinstance(entry, entries.Progress) and entry.end and not entry.end.failure
    }


async def killed_at(write, seed):
    """Returns whether the run had that many writes."""
    source, parts = generated(seed)
    storage, random = MemoryStorage(), Random(f"{seed} {write}")
    bank = Bank(store := flow.Store(storage), random.random())
    for name in NAMES:
        bank.failing |= Counter({f"{name}flaky": 2, f"{name}broken": 99})
        bank.held.add(f"{name}slow")
    storage.writes_left, kills, repeats, once = write, 0, 0, set()

    def note_once(action):
        if action.schema.once or action.schema.confirm:
            once.add(action.idempotency_key)

    for _ in range(20):
        ended, length = ended_keys(storage), len(bank.ledger)
        storage.keeps_last, outputs = random.random() < 0.5, None
        try:
            outputs = await bank.run(source, guards=[note_once], log=lambda _: None)
        except flow.RunWaiting:
            approvals = (await store.get("june")).approvals
            assert approvals or storage.has_died
            for approval in approvals:
                repeats += approval.in_doubt
                await store.approve("june", approval.number)
        except StatusException:
            if not storage.has_died:
                raise
        assert not ended & {key for _, key in bank.ledger[length:]}
        if storage.has_died:
            kills, storage.has_died = kills + 1, False
            storage.writes_left = random.randrange(8) if kills == 1 else None
        elif outputs:
            break

    given = defaultdict(set)
    for who, key in bank.ledger:
        given[key].add(who)
    assert all(len(whos) == 1 for whos in given.values())
    starts = Counter(key for _, key in bank.ledger if key in once)
    assert starts.total() - len(starts) <= repeats
    keys = Counter(who for [who] in given.values())
    for name, kind in parts.items():
        own = {who.replace(name, "X"): n for who, n in keys.items() if name in who}
        assert PARTS[kind][1]([each.replace(name, "X") for each in outputs[name]], own), kind
        assert all(n == (2 if (kind, who) == ("loop", "Xa") else 1) for who, n in own.items())
    assert await store.outputs("june") == outputs
    return kills > 0


@pytest.mark.parametrize("seed", range(len(PARTS)))
def test_a_run_that_is_killed_at_any_write_repeats_no_finished_call(seed):
    async def sweep():
        write = 0
        while await killed_at(write, seed):
            write += 1
        return write

    assert asyncio.run(sweep()) > 3


class _Stopper:
    """A debugger's client that stops at every statement and value, and goes on a moment later."""

    def __init__(self, loop):
        self.debugger, self.stops = Debugger(self, loop.clock), 0

    def breakpoints_hit(self, visit):
        return [1]

    def stopped(self, stop):
        self.stops += 1
        asyncio.get_running_loop().call_soon(self.debugger.resume)


@pytest.mark.parametrize("seed", range(len(PARTS)))
def test_a_debugged_playback_gives_what_the_run_gave_wherever_its_journal_ends(seed):
    source, _ = generated(seed)
    storage = MemoryStorage()
    bank = Bank(store := flow.Store(storage), seed)
    for name in NAMES:
        bank.failing |= Counter({f"{name}flaky": 2, f"{name}broken": 99})
        bank.held.add(f"{name}slow")
    plan = flow.register(source, bank.registry.copy()).main

    async def played():
        stopper, logged = _Stopper(asyncio.get_running_loop()), []
        options = RunOptions(listeners=[attach(stopper.debugger)], log=logged.append)
        given = handler_of(plan), await Recording.read(store, "june"), plan.registry, options
        async with asyncio.timeout(30), PlayedRun(*given, stopper.debugger.until_resumed) as run:
            try:
                return await run.outputs()
            except StatusException:
                assert run.is_cut_off
            finally:
                assert stopper.stops and not logged

    outputs = None
    for writes in (2, 2, 3, None):
        storage.writes_left, storage.has_died = writes, False
        with suppress(StatusException):
            outputs = asyncio.run(bank.run(source, approver=lambda _: True, log=lambda _: None))
        before = len(bank.ledger), len(storage.journal), storage.stored
        with asyncio.Runner(loop_factory=DebugLoop) as runner:
            again = runner.run(played())
        assert (len(bank.ledger), len(storage.journal), storage.stored) == before
    assert again == outputs is not None
