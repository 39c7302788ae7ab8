import asyncio
from decimal import Decimal

import pytest

from flow_lsp import ActionRegistry, RunOptions, Status, StatusCode, flow
from flow_lsp.chat import Chat, Flow, Message, is_chat_flow
from flow_lsp.runtime.tracing import records
from flow_lsp.runtime.tracing.files import decode_trace
from flow_lsp.testing import ScriptedModel, ToolCall
from tests.builders.graphs import graph
from tests.chat.common import assert_is_clean, fails

FLOWS = """
flow talk {
  in  message: string required
  in  history: any stream
  out reply:   string stream
  out new_interactions: any stream
  model = run interact_with_llm(interactions: history then message)
  model.text_output -> reply
  model.new_interactions -> new_interactions
}
flow note {
  in  question: string required
  in  state:    object
  out answer:   string
  out remember: any
  state | text -> answer
  question | json -> remember
}
flow buy {
  in  message:  string required
  out reply:    string stream
  out remember: object
  "Buying. " -> reply
  ({bought: true}) -> remember
  paid = run pay(what: message)
  paid.result -> reply
}
"""
PRICED = RunOptions(prices={"scripted": flow.Price(10**6, 0)})


@pytest.fixture
def registry():
    registry = ActionRegistry()
    registry.action(lambda what: "Paid.", name="pay", confirm=True)
    registry.action(lambda: "14:05", name="tide")
    return registry


@pytest.fixture
def flows(registry):
    return flow.register(FLOWS, registry)


@pytest.mark.parametrize(
    ("ports", "lack"),
    [
        ("out reply: string", "no input `message` or `question`"),
        ("in message: string", "no output `reply` or `answer`"),
        ("in message: string\nin who: string required\nout reply: string", "no value for `who`"),
    ],
)
def test_a_flow_that_cannot_chat_is_refused(ports, lack):
    plan = flow.loads(f"flow f {{\n{ports}\n}}").main
    assert not is_chat_flow(plan)
    with fails("INVALID_ARGUMENT", lack):
        Chat(plan)


async def test_after_a_restart_the_model_sees_earlier_turns_with_their_tools(
    flows, registry, tmp_path
):
    model = ScriptedModel(ToolCall("tide"), "At five past two.", "Yes.").register(registry)
    path, pieces = tmp_path / "é 1" / "chat.db", []
    with Chat(flows["talk"], path, headers={"x-a11-allowed-llm-actions": "tide"}) as chat:
        first = await chat.create().send("High tide? 🌊", on_text=pieces.append)
    assert pieces == ["At", " five", " past", " two."]
    with Chat(flows["talk"], path) as chat:
        [summary] = chat.conversations()
        conversation = chat.open(summary.id)
        assert (summary.title, conversation.turns()) == ("High tide? 🌊", [first])
        assert (await conversation.send("Sure?")).number == 2
    said = model.requests[-1].messages
    assert [each.text for each in said] == ["High tide? 🌊", "", "", "At five past two.", "Sure?"]
    assert said[2].results[0].text == "14:05"


async def test_state_is_remembered_edited_and_forgotten(flows):
    conversation = Chat(flows["note"]).create(state={"a": 1})
    await conversation.send('{"b": [2]}')
    conversation.state = conversation.state | {"a": "edited"}
    assert (await conversation.send('{"b": null}')).reply == '{"a": "edited", "b": [2]}'
    assert conversation.state == {"a": "edited"}


@pytest.mark.parametrize(
    ("message", "code"),
    [("[1]", "INVALID_ARGUMENT"), (f'{{"b": "{"é" * 600_000}"}}', "RESOURCE_EXHAUSTED")],
    ids=["list", "large"],
)
async def test_what_cannot_be_remembered_fails_the_turn(flows, message, code):
    conversation = Chat(flows["note"]).create(state={"a": 1})
    assert (await conversation.send(message)).status.code.name == code
    assert (conversation.state, conversation.history()) == ({"a": 1}, [])
    with fails("INVALID_ARGUMENT", "is an object"):
        conversation.state = [1]


async def test_a_denied_turn_is_kept_and_changes_nothing(flows):
    conversation, heard = Chat(flows["buy"]).create(), []
    denying = RunOptions(approver=lambda request: False)
    turn = await conversation.send("tea", run_options=denying, on_record=heard.append)
    assert (turn.status.code.name, turn.reply) == ("PERMISSION_DENIED", "Buying. ")
    assert (conversation.turns(), conversation.state, conversation.history()) == ([turn], {}, [])
    trace = decode_trace(conversation.trace(1), "turn")
    assert trace.records == heard and not trace.is_cut_off
    assert [r.approved for r in heard if isinstance(r, records.Approval)] == [False]
    with fails("NOT_FOUND", "no turn 2"):
        conversation.trace(2)


async def test_one_turn_at_a_time_and_an_edit_meanwhile_stays(flows):
    chat, asked, answer = Chat(flows["buy"]), asyncio.Event(), asyncio.Future()
    conversation = chat.create()
    options = RunOptions(approver=lambda request: asked.set() or answer)
    turn = asyncio.create_task(conversation.send("tea", run_options=options))
    await asked.wait()
    with fails("FAILED_PRECONDITION", "still answering"):
        await chat.open(conversation.id).send("more")
    with fails("FAILED_PRECONDITION", "still answering"):
        chat.delete(conversation.id)
    conversation.state = {"edited": True}
    answer.set_result(True)
    assert (await turn).reply == "Buying. Paid."
    assert conversation.state == {"edited": True, "bought": True}


async def test_a_cancelled_turn_is_stored(flows):
    conversation, asked = Chat(flows["buy"]).create(), asyncio.Event()
    options = RunOptions(approver=lambda request: asked.set() or asyncio.Future())
    turn = asyncio.create_task(conversation.send("tea", run_options=options))
    await asked.wait()
    turn.cancel()
    with pytest.raises(asyncio.CancelledError):
        await turn
    assert [each.status.code for each in conversation.turns()] == [StatusCode.CANCELLED]
    assert not decode_trace(conversation.trace(1), "turn").is_cut_off


async def test_cost_adds_up_and_one_unknown_price_leaves_none(flows, registry):
    ScriptedModel("Yes.", Status(StatusCode.UNAVAILABLE), "No.", "Hm.").register(registry)
    conversation = Chat(flows["talk"], run_options=PRICED).create()
    costs = [(await conversation.send(said)).usage.cost for said in ("a b", "lost", "c")]
    assert costs == [2, 0, 4] and conversation.usage.cost == Decimal(6)
    await conversation.send("d", run_options=RunOptions())
    assert (conversation.usage.cost, conversation.usage.requests) == (None, 3)


async def test_the_application_picks_a_flow_for_each_message(flows):
    async def pick(message, state):
        return flows["buy" if state.get("ready") else "note"]

    conversation = Chat(pick).create()
    for message in ('{"ready": true}', "tea"):
        await conversation.send(message)
    assert [turn.flow for turn in conversation.turns()] == ["note", "buy"]
    with fails("INVALID_ARGUMENT", "needs a flow"):
        await conversation.send("x", flow=lambda message, state: "note")


async def test_listing_and_deleting(flows, tmp_path):
    chat = Chat(flows["note"], tmp_path / "chat.db")
    older, newer = chat.create(), chat.create("Named")
    await older.send('{"pet": "Biscuit"}')
    assert [(each.id, each.turns) for each in chat.conversations()] == [
        (older.id, 1),
        (newer.id, 0),
    ]
    chat.delete(older.id)
    assert [each.title for each in chat.conversations()] == ["Named"]
    assert b"Biscuit" not in (tmp_path / "chat.db").read_bytes()
    with fails("NOT_FOUND", "no conversation"):
        await older.send("{}")


async def test_odd_messages(flows):
    conversation = Chat(flows["buy"]).create()
    for message, code in ((" \n", "INVALID_ARGUMENT"), ("x" * 2**21, "RESOURCE_EXHAUSTED")):
        with fails(code):
            await conversation.send(message)
    await conversation.send("a\0'); --\ud83d")
    assert [turn.message for turn in conversation.turns()] == ["a\0'); --?"]


async def test_no_header_reaches_the_database(flows, registry, tmp_path):
    ScriptedModel(Status(StatusCode.UNKNOWN, "not sk-0123456789")).register(registry)
    chat = Chat(flows["talk"], tmp_path / "db", headers={"x-a11-llm-api-key": "sk-0123456789"})
    assert (await chat.create().send("Hello")).status.message == "not " + "*" * 13
    assert b"sk-0123456789" not in (tmp_path / "db").read_bytes()


async def test_an_agent_has_the_history_the_state_and_the_tools(registry):
    seen = []

    async def agent(message, session):
        seen.append(session.history)
        session.state.pop("old", None)
        session.state.setdefault("said", []).append(message.text)
        yield "At "
        yield await session.context().call("tide")

    conversation = Chat(agent, registry=registry).create(state={"old": 1})
    for message in "ab":
        assert (await conversation.send(message)).reply == "At 14:05"
    assert conversation.state == {"said": ["a", "b"]}
    assert seen == [[], [Message.user("a"), Message.assistant("At 14:05")]]
    assert b'"type":"tool_call"' in conversation.trace(2)


async def test_a_fluent_flow_chats_with_the_model_of_the_registry(registry):
    model = ScriptedModel("One.", "Two.").register(registry)
    conversation = Chat(Flow().prepend("Count.").reply(), registry=registry).create()
    assert [(await conversation.send(message)).reply for message in "ab"] == ["One.", "Two."]
    assert [each.text for each in model.requests[1].messages] == ["a", "One.", "b"]
    assert (await conversation.send("c", flow=lambda message, state: Flow())).reply == ""


@pytest.mark.parametrize(
    ("built", "answers", "pieces"),
    [
        (Flow().reply().reply(), ["a b", "c d"], ["c", " d"]),
        (Flow().when("?", Flow().reply(), Flow().append("e f")), ["yes", "c d"], ["c", " d"]),
        (Flow().when("?", Flow().reply(), Flow().append("e f")), ["no"], ["e f"]),
        (Flow().branch("?", x=Flow().then(Flow().reply())), ["x", "c d"], ["c", " d"]),
        (Flow().fork(Flow().reply()), ["a b", "c d"], ["c", " d"]),
        (Flow().then(Flow().reply()).append("e f"), ["a b"], ["e f"]),
        (Flow().repeat(Flow().reply(), max_repeats=2), ["a b", "c d"], ["c d"]),
    ],
)
async def test_a_fluent_flow_streams_its_last_reply_and_no_other(registry, built, answers, pieces):
    assert_is_clean(built.source())
    ScriptedModel(*answers).register(registry)
    heard = []
    turn = await Chat(built, registry=registry).create().send("q", on_text=heard.append)
    assert (heard, turn.reply) == (pieces, "".join(pieces))


def test_what_cannot_answer_is_refused_at_once():
    with fails("INVALID_ARGUMENT", "an agent can run a state graph"):
        Chat(graph("a"))
