"""Stopping, looking and going on at random changes no output of a flow."""

import asyncio
import json
import re
from contextlib import suppress
from random import Random

import pytest

import flow_lsp
from flow_lsp import StatusException, flow
from flow_lsp.debug.connection import Refusal
from flow_lsp.debug.literals import Secrets
from flow_lsp.debug.sources import Sources
from flow_lsp.debug.stacks import Stacks
from flow_lsp.debug.variables import Variables
from flow_lsp.loader.programs import handler_of
from flow_lsp.runtime.api.debugging import Debugger, DebugLoop, Motion, attach, names_at
from tests.conformance.test_check import cases
from tests.conformance.test_run import FIRST_FLOW, comparable
from tests.conformance.toy_actions import build_registry

MAX_STOPS = 30
# A handler goes on during a stop, so outputs that depend on who is quicker are not determined.
TIMED = re.compile(r"\b(nap|drip|sluggish|crowd|retry|pace|within|timeout|now)\b")
CASES = [c for c in cases("run") + cases("language") if not TIMED.search(c.values[0]["source"])]


class RestlessUser:
    """Stops at a third of all places and at every failure, pauses, looks, and takes any step."""

    def __init__(self, seed, loop):
        self.random, self.loop, self.stops = Random(seed), loop, 0
        self.debugger = Debugger(self, loop.clock)
        self.debugger.stops_on_caught = self.debugger.stops_on_entry = True
        self.errors = []

    def breakpoints_hit(self, visit):
        if self.stops < MAX_STOPS and self.random.random() < 0.1:
            self.loop.call_soon(self.debugger.pause, 0)
        return [1] if self.stops < MAX_STOPS and self.random.random() < 0.3 else []

    def stopped(self, stop):
        self.stops += 1
        self.loop.call_later(self.random.choice([0, 0, 0, 0.001]), self.go_on, stop)

    def go_on(self, stop):
        threads = self.debugger.threads.live()
        try:
            for thread in self.random.sample(threads, min(len(threads), 1)):
                self.look(thread, stop)
        except Exception as error:
            self.errors.append(error)
        motion = self.random.choice([None, *Motion]) if self.stops < MAX_STOPS else None
        self.debugger.resume(motion, self.random.choice([stop.thread, stop.thread, *threads[:1]]))

    def look(self, thread, stop):
        stacks, variables = Stacks(Sources(), Secrets()), Variables(Secrets())
        assert stacks.thread_name(thread, stop)
        for visit in self.debugger.stack_of(thread, stop)[:1]:
            for scope in variables.scopes(visit, None):
                assert variables.children(scope["variablesReference"], 0, 0)
            for name in list(names_at(visit.point.flow, visit.point.part))[:1]:
                with suppress(Refusal):
                    variables.evaluate(f"[{name}]", visit, in_full=False)


@pytest.mark.parametrize("case", CASES)
def test_random_stops_change_no_output(case):
    program = flow.register(case["source"], build_registry(flow_lsp))
    inputs, headers = (json.loads(case.get(key, "{}")) for key in ("inputs", "headers"))
    loop = DebugLoop()
    user = RestlessUser(case["source"], loop)

    async def run():
        options = flow.RunOptions(listeners=[attach(user.debugger)])
        plan = program[FIRST_FLOW.search(case["source"])[1]]
        return await plan.invoke(inputs, headers=headers, timeout=20, run_options=options)

    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        if "status" in case:
            with pytest.raises(StatusException) as caught:
                runner.run(run())
            assert caught.value.status.code.name == case["status"]
        else:
            unordered, wanted = case.get("unordered", ()), json.loads(case["outputs"])
            assert comparable(runner.run(run()), unordered) == comparable(wanted, unordered)
    assert user.stops or "status" in case or not handler_of(program.main).flow.steps
    for error in user.errors:
        raise error
