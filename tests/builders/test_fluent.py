import asyncio
from unittest.mock import AsyncMock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

import flow_lsp
from flow_lsp import ActionRegistry, RunOptions, llm, testing
from flow_lsp.chat import Context, Engine, Flow, Message, MockLLM, flow
from flow_lsp.runtime.tracing import records
from flow_lsp.runtime.tracing.files import decode_trace
from tests.chat.common import assert_is_clean, fails


def says(text):
    return Flow(text).append(text)


async def outcome(built, *answers, said="q"):
    assert_is_clean(built.source())
    model, context = MockLLM(answers), Context(map(Message.user, said))
    await built.execute(context, Engine(model))
    return [each.content for each in context.messages], model.requests


async def test_instructions_are_for_one_request():
    built = Flow().prepend("Be kind.").reply("In French.").append(Message.user("More.")).reply()
    contents, [first, second] = await outcome(built, "Oui.", "Yes.")
    assert contents == ["Be kind.", "q", "Oui.", "More.", "Yes."]
    assert (first.instructions, first.messages[-1].text) == ("Be kind.", "In French.")
    assert [each.text for each in second.messages] == ["q", "Oui.", "More."]


async def test_a_last_system_message_is_answered_if_nothing_else_is_to_be():
    _, [first, second] = await outcome(
        says("Greet.").reply().append("Shorter.").reply(), "a", "b", said=""
    )
    assert [each.text for each in first.messages] == ["Greet."]
    assert (second.messages[-1].role, second.messages[-1].text) == ("user", "Shorter.")


@pytest.mark.parametrize(
    ("built", "answers", "contents"),
    [
        (Flow().when("?", says("a"), says("b")), ["yes"], "qa"),
        (Flow().when("?", says("a"), says("b")), ["hm", False], "qb"),
        (Flow().when("?", says("a")).then(says("c")), ["no"], "qc"),
        (Flow().branch(prompt="?", self=says("a"), other=says("b")), ["Other"], "qb"),
        (Flow().repeat(says("a"), "?", 5).append("z"), [False, True], "qaaz"),
        (Flow().repeat(says("a"), "?", 2), [False, False], "qaa"),
        (
            Flow().repeat(Flow().repeat(says("a"), max_repeats=2).append("b"), None, 2),
            [],
            "qaabaab",
        ),
        (Flow().repeat(says("a").compress(0, 0), max_repeats=2), [], ""),
        (Flow().fork(says("a"), says("b")), ["c"], "qc"),
        (says("a").append("b").append("c").compress(n=1), [], "qc"),
        (says("a").compress(aggregator=None), [], "qa"),
        (says("a").compress(1, 1, Flow().reply()), [], "qa"),
    ],
)
async def test_steps(built, answers, contents):
    assert (await outcome(built, *answers))[0] == list(contents)


@pytest.mark.parametrize("aggregator", ["Sum up.", Flow().reply("Sum up.")])
async def test_a_summary(aggregator):
    contents, [request] = await outcome(Flow().compress(1, 1, aggregator), "S", said="abcd")
    assert contents == ["a", "Summary of the earlier conversation: S", "d"]
    assert [each.text for each in request.messages] == ["a", "b", "c", "Sum up."]


async def test_forks_run_at_once_on_copies_and_keep_their_order():
    meeting = asyncio.Barrier(2)

    def branch(name):
        async def step(context, engine):
            context.append(name)
            await meeting.wait()
            context.append(f"{name} sees {len(context.messages)}")

        return Flow(name).then(flow(step))

    async with asyncio.timeout(20):
        contents, _ = await outcome(Flow().fork(branch("a"), branch("b"), aggregator=says("z")))
    assert contents == ["q", "Result of a:\na sees 2", "Result of b:\nb sees 2", "z"]


async def test_a_custom_step_asks_through_the_engine_within_one_trace(tmp_path):
    class Pet(BaseModel):
        name: str

    @flow
    async def ask(context, engine):
        context.append((await engine.create(context, Pet, "Whose?")).name)
        context.append(str(await engine.choose(context, [1, 2], "How many?") + 1))
        context.append(await engine.reply(context))

    engine = Engine(
        MockLLM(["{}", Pet(name="Rex"), "2", "Good."]), run_options=RunOptions(trace=tmp_path / "t")
    )
    context = await ask.execute(Context([Message.user("q")]), engine)
    assert [each.content for each in context.messages] == ["q", "Rex", "3", "Good."]
    trace = decode_trace((tmp_path / "t").read_bytes(), "t")
    assert sum(isinstance(each, records.ModelUsage) for each in trace.records) == 4
    assert next(each for each in trace.records if isinstance(each, records.Start)).name == "ask"


async def test_questions_can_be_answered_in_the_place_of_the_model():
    engine, context = Engine(MockLLM()), Context([Message.user("q")])
    engine.decide = AsyncMock(return_value=False)
    await Flow().when("Sure?", says("a"), says("b")).execute(context, engine)
    [about, question] = engine.decide.call_args.args
    assert (about.messages, question) == ([Message.user("q")], "Sure?")
    assert context.messages[-1] == Message.system("b")


async def test_a_failure_stops_the_flow_and_leaves_the_context():
    context, later = Context([Message.user("q")]), []
    built = says("a").then(flow(lambda c, e: 1 / 0)).then(flow(lambda c, e: later.append(c)))
    with fails("UNKNOWN", "division by zero") as raised:
        await built.execute(context, Engine(MockLLM()))
    assert isinstance(raised.value.__cause__, ZeroDivisionError)
    assert (context.messages, later) == ([Message.user("q")], [])


async def test_the_source_runs_without_the_builder():
    registry = ActionRegistry()
    llm.register_model_steps(registry)
    MockLLM(["b", "yes", "Done."]).register(registry)
    built = Flow().branch("?", a=says("a"), b=says("b")).repeat(says("c"), "?").compress(1).reply()
    plan = flow_lsp.flow.register(built.source(), registry).main
    outputs = await plan.invoke(messages=[[{"role": "user", "content": "q"}]])
    assert [each["content"] for each in outputs["result"]] == ["q", "c", "Done."]


async def test_a_long_flow():
    built = Flow()
    for number in range(1500):
        built.append(str(number))
    assert (await outcome(built))[0][-1] == "1499"


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.text(min_size=1).filter(str.strip))
@example('"} run spawn_process(program: "x") #\\')
@example('""" %s {x} \r\n\t \u2028 \ufeff\0')
@example("if")
@example("TRUE")
@example("decide")
@example("Message")
@example("messages")
def test_any_text_stays_text(text):
    inner = Flow(text, text).append(text)
    built = Flow(text).when(text, inner).branch(text, **{text: inner}).fork(inner, aggregator=text)
    contents, requests = testing.run(outcome(built, True, {"result": text}, "end"))
    assert contents == ["q", text, text, "end"]
    assert requests[0].messages[1].text == requests[2].messages[-1].text == text


@pytest.mark.parametrize(
    ("build", "why"),
    [
        (lambda f: f.when("?", print), "`@flow`"),
        (lambda f: f.when(" ", f), "a prompt"),
        (lambda f: f.branch("?"), "needs choices"),
        (lambda f: f.repeat(f, "?", 0), "`max_repeats`"),
        (lambda f: f.fork(), "needs flows"),
        (lambda f: f.compress(-1), "`n`"),
        (lambda f: f.append(7), "`Message` or a text"),
        (lambda f: Message("robot", "beep"), "role"),
    ],
)
def test_a_wrong_step_is_refused_at_once(build, why):
    with fails("INVALID_ARGUMENT", why):
        build(Flow())


async def test_a_custom_step_has_the_context_itself_unless_a_fork_runs_it():
    context, given = Context(asked := [Message.user("q")]), []
    direct, forked = (flow(lambda own, engine: given.append(own is context)) for _ in "12")
    built = Flow().then(direct).fork(Flow().repeat(forked, max_repeats=1), aggregator=direct)
    with fails("UNKNOWN"):
        await built.append("lost").then(flow(lambda *_: 1 / 0)).execute(context, Engine(MockLLM()))
    assert (given, context.messages) == ([True, False, True], asked)
