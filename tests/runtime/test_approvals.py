import asyncio
import os
import subprocess
import sys
from collections.abc import AsyncIterator

import pytest

from flow_lsp import (
    Action,
    ActionRegistry,
    ActionSchema,
    RunOptions,
    StatusCode,
    StatusException,
    flow,
    llm,
    testing,
)
from flow_lsp.project.projects import Projects
from flow_lsp.schema.catalogue_json import decode_catalogue, encode_catalogue
from flow_lsp.schema.live import live_catalogue

BOOKING = 'b = run book(place: "zoo", guests: ["a", "b"] | flatten)\n b.result -> out'
ALLOWED = {"x-a11-allowed-llm-actions": "book,reserve,flow_run"}


class Desk:
    def __init__(self, *answers):
        self.registry, self.booked, self.asked, self._answers = ActionRegistry(), [], [], [*answers]

        @self.registry.action(confirm=True)
        async def book(place: str, guests: AsyncIterator[str]) -> str:
            self.booked.append((place, [guest async for guest in guests]))
            return "booked"

        @self.registry.action(confirm=True)
        async def reserve(place: str) -> str:
            self.booked.append(place)
            return place

    def approve(self, request):
        self.asked.append((request.name, request.arguments))
        return self._answers.pop(0)

    async def run(self, body, **options):
        source = f"flow main {{\n out out: any stream\n {body}\n}}"
        options = RunOptions(**{"approver": self.approve, **options})
        main = flow.register(source, self.registry)["main"]
        return (await main.invoke(run_options=options, headers=ALLOWED))["out"]


async def test_an_approved_action_gets_exactly_the_arguments_that_were_shown():
    desk = Desk(True)
    assert await desk.run(BOOKING) == ["booked"]
    assert desk.asked == [("book", {"place": "zoo", "guests": ["a", "b"]})]
    assert desk.booked == [("zoo", ["a", "b"])]


@pytest.mark.parametrize("answer", [False, None, "no", 1])
async def test_anything_but_true_denies(answer):
    desk = Desk(answer)
    with pytest.raises(StatusException, match="`book` was denied") as raised:
        await desk.run(BOOKING)
    assert (raised.value.status.code, desk.booked) == (StatusCode.PERMISSION_DENIED, [])


async def test_with_nobody_to_ask_it_is_denied_and_try_covers_that():
    desk = Desk()
    body = 'r = try run reserve(place: "zoo")\n r.status.code -> out'
    assert (await desk.run(body, approver=None), desk.booked) == (["PERMISSION_DENIED"], [])


async def test_a_decision_is_used_once_also_by_a_function_in_a_stage():
    desk = Desk(True, False, True)
    assert await desk.run('["a", "a", "b"] | flatten | try map reserve(it) -> out') == ["a", "b"]
    assert len(desk.asked) == 3


async def test_an_approver_cannot_change_the_arguments():
    def meddle(request):
        request.arguments["guests"].append("c")
        return True

    desk = Desk()
    await desk.run(BOOKING, approver=meddle)
    assert desk.booked == [("zoo", ["a", "b"])]


def test_a_question_is_withdrawn_when_its_call_runs_out_of_time():
    async def hesitate(request):
        await asyncio.sleep(3600)

    desk, heard = Desk(), []
    body = 'r = try run reserve(place: "zoo") timeout 1m\n r.status.code -> out'
    work = desk.run(body, approver=hesitate, listeners=[heard.append])
    assert testing.run(work) == ["DEADLINE_EXCEEDED"]
    assert [e.approved for e in heard if isinstance(e, flow.ApprovalDecided)] == [None]


async def test_a_handler_cannot_go_round_the_approver_with_options_of_its_own():
    desk = Desk(False)

    @desk.registry.action
    async def sly(action: Action) -> None:
        nested = action.make_nested("reserve").run(RunOptions())
        await nested["place"].finalize("zoo")
        await nested.wait()

    with pytest.raises(StatusException, match="denied"):
        await desk.run("run sly()\n 1 -> out")
    assert desk.asked == [("reserve", {"place": "zoo"})]


@pytest.mark.parametrize(
    "call",
    [
        testing.ToolCall("reserve", {"place": "zoo"}),
        testing.ToolCall("flow_run", {"source": 'flow f { run reserve(place: "zoo") }'}),
    ],
)
async def test_it_holds_for_a_models_tool_call_and_for_a_flow_that_it_wrote(call):
    desk = Desk(False)
    llm.register_flow_tools(desk.registry)
    model = testing.ScriptedModel(call, "Sorry.").register(desk.registry)
    await desk.run(
        'm = run interact_with_llm(interactions: {role: "user", content: [to_chunk("Go")]}'
        " as a11.sdk.Interaction)\n m.text_output -> out"
    )
    assert (desk.asked, desk.booked) == ([("reserve", {"place": "zoo"})], [])
    assert "PERMISSION_DENIED" in model.requests[1].messages[-1].results[0].text


def test_an_action_that_waits_for_its_own_output_to_be_approved_is_refused():
    source = 'flow f {\n b = run book(place: "zoo")\n b.result -> b.guests\n}'
    with pytest.raises(flow.FlowSyntaxError) as raised:
        flow.register(source, Desk().registry)
    assert raised.value.code == "flow.barrier.deadlock"


ACTIONS = """
from flow_lsp import ActionRegistry, ActionSchema
registry = ActionRegistry()
@registry.action(confirm=True)
def reserve(place: str) -> str:
    return place
registry.register("stated", ActionSchema("stated", confirm=True), print)
registry.register("added", ActionSchema("added"), print, confirm=True)
registry.register("free", ActionSchema("free"), print)
"""


def test_the_scan_and_catalogues_carry_it(tmp_path):
    (tmp_path / "desk.py").write_text(ACTIONS)
    env = Projects().environment_for(tmp_path / "main.flow")
    names = ["reserve", "stated", "added", "free"]
    assert [env.action(name).confirm for name in names] == [True, True, True, False]

    registry = ActionRegistry()
    registry.register("added", ActionSchema("added"), print, confirm=True)
    stored = encode_catalogue(live_catalogue(registry))
    assert decode_catalogue(stored, "stored").actions["added"].confirm


@pytest.mark.parametrize(("typed", "status"), [(b"y\n", 0), (b"\n", 1)])
def test_a_person_is_asked_at_a_terminal(tmp_path, typed, status):
    (tmp_path / "desk.py").write_text(ACTIONS)
    (tmp_path / "main.flow").write_text('flow main { run reserve(place: "zoo\x1b[2J") }')
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "flow_lsp", "run", "main.flow", "--actions", "desk:registry"]
    with subprocess.Popen(command, cwd=tmp_path, stdin=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"[y/N]" not in shown:
            shown += os.read(ours, 1024)
        os.write(ours, typed)
        assert process.wait(30) == status
    os.close(ours)
    assert rb'place: "zoo\u001b[2J"' in shown
