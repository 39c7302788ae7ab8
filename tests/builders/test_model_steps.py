import json

import pytest
from pydantic import BaseModel

from flow_lsp import ActionRegistry, RunOptions, Status, StatusCode, flow, llm
from flow_lsp.cli.main import main
from flow_lsp.rules.checker import check
from flow_lsp.schema.environment import Environment
from flow_lsp.testing import ScriptedModel
from tests.chat.common import fails, findings_in

ORDER = """
struct Order {
  item:     string required
  quantity: integer 1..9 default 1
  within:   duration
}
"""


class Pet(BaseModel):
    name: str


def source_of(call):
    body = f"in said: any stream\nout got: any stream\nx = run {call}\nx.result -> got"
    return f"flow f {{\n{body}\n}}" + ORDER * ("Order" in call)


async def run(call, *answers, said=(), **options):
    registry = ActionRegistry()
    registry.register_type(Pet, "app.Pet")
    registry.action(lambda: 1, name="tool")
    llm.register_model_steps(registry)
    model = ScriptedModel(*answers).register(registry)
    outputs = await flow.register(source_of(call), registry).main.invoke(said=said, **options)
    return outputs["got"], model.requests


DECIDE = 'decide(question: "Wet?", interactions: said)'
CHOOSE = 'choose(question: "Which?", options: ["tea", "green tea", "C", "c"])'
EXTRACT = 'extract(type: "Order", interactions: said)'
TEA = {"item": "tea", "quantity": 1, "within": None}


@pytest.mark.parametrize(
    ("call", "answer", "result"),
    [
        (DECIDE, '{"result": true}', True),
        (DECIDE, "**Yes**, it rains.", True),
        (DECIDE, "No.", False),
        (DECIDE, "false", False),
        (CHOOSE, '{"result": "tea"}', "tea"),
        (CHOOSE, '"Green tea".', "green tea"),
        (CHOOSE, "c", "c"),
        (EXTRACT, '{"item": "tea", "colour": "red"}', TEA),
        (EXTRACT, 'As [asked]:\n```json\n{"item": "tea"}\n```', TEA),
        ('extract(type: "Order[]")', '{"result": [{"item": "tea"}]}', [TEA]),
        ('extract(type: "Order[]")', "[]", []),
        ('extract(type: "app.Pet")', '{"name": "Rex"}', Pet(name="Rex")),
        ('extract(type: "app.Pet[]")', '[{"name": "Rex"}]', [Pet(name="Rex")]),
        ('extract(schema: {type: "integer", maximum: 5})', "4", 4),
    ],
)
async def test_an_answer_that_fits(call, answer, result):
    assert (await run(call, answer))[0] == [result]


@pytest.mark.parametrize(
    ("call", "answer", "why"),
    [
        (DECIDE, "No idea", "is not JSON"),
        (DECIDE, "", "is not JSON"),
        (DECIDE, '{"result": "no"}', "not of type 'boolean'"),
        (CHOOSE, "Not tea", "is not JSON"),
        (CHOOSE, '{"result": "coffee"}', "is not one of"),
        (EXTRACT, "null", "it is null"),
        (EXTRACT, '{"item": "tea", "quantity": "two"}', "`result.quantity` must be an integer"),
        (EXTRACT, '{"item": "tea", "quantity": 12}', "`result.quantity`"),
        (EXTRACT, '{"other": {"item": "tea"}, "item": ', "is not JSON"),
        pytest.param(EXTRACT, "[" * 100_000, "is not JSON", id="deep"),
        ('extract(type: "app.Pet")', "{}", "`result.name` is required"),
        ('extract(schema: {type: "number"})', "NaN", "is not JSON"),
    ],
)
async def test_one_that_does_not_is_asked_for_three_times(call, answer, why):
    meter = flow.Meter()
    with fails("FAILED_PRECONDITION", "3 attempts", why):
        await run(call, *[answer] * 4, run_options=RunOptions(listeners=[meter]))
    assert meter.total.requests == 3


async def test_the_model_is_told_why_and_has_no_tools():
    headers = {"x-a11-allowed-llm-actions": "tool"}
    got, [_, again] = await run(DECIDE, "Maybe", "yes", said=["It rains."], headers=headers)
    texts = [message.text for message in again.messages]
    assert (got, again.tools, texts[0], texts[2]) == ([True], [], "It rains.", "Maybe")
    assert "Wet?" in texts[1] and "`Maybe` is not JSON" in texts[3]


async def test_the_model_is_shown_a_struct_with_its_constraints():
    _, [request] = await run(EXTRACT, '{"item": "tea", "within": "2h"}')
    schema = request.config["json_schema"]
    assert schema["required"] == ["item"] and json.dumps(schema) in request.messages[-1].text
    quantity = {"type": "integer", "default": 1, "minimum": 1, "maximum": 9}
    assert schema["properties"]["quantity"] == quantity


async def test_a_failure_of_the_provider_is_not_retried():
    with fails("UNAUTHENTICATED"):
        await run(DECIDE, Status(StatusCode.UNAUTHENTICATED), "yes")


@pytest.mark.parametrize(
    ("call", "why"),
    [
        ('decide(question: " ")', "needs a `question`"),
        ('decide(question: "Wet?", attempts: 1 - 1)', "from 1 to 10"),
        ('choose(question: "Which?", options: slice(["a"], 1))', "one or more texts"),
        ("extract(interactions: said, type: null)", "either `type` or `schema`"),
        ('extract(type: "app.Cat")', "no type `app.Cat`"),
        ('extract(type: lower("Order"))', "there is no type `order`"),
        ("extract(schema: {type: 7})", "not a JSON Schema"),
        ("compress(interactions: said, keep: 0 - 1)", "0 or more"),
    ],
)
async def test_bad_arguments_are_refused_before_a_model_is_asked(call, why):
    with fails("INVALID_ARGUMENT", why):
        await run(call)


@pytest.mark.parametrize(
    ("ports", "kept"),
    [("keep: 2", "de"), ("prefix: 1, keep: 1", "ae"), ("prefix: 3, keep: 9", "abcde")],
)
async def test_a_sliding_window(ports, kept):
    got, _ = await run(f"compress(interactions: said, {ports})", said=list("abcde"))
    assert got == list(kept)


async def test_a_summary_takes_the_place_of_the_middle():
    call = 'compress(interactions: said, prefix: 1, keep: 1, summary: "Sum up.")'
    [first, summary, last], requests = await run(call, " ", "In short.", said=list("abcd"))
    assert (first, summary["role"], last) == ("a", "system", "d")
    assert summary["content"].endswith("In short.")
    assert [each.text for each in requests[0].messages] == ["a", "b", "c", "Sum up."]
    assert await run(call, said=["a", "b"]) == (["a", "b"], [])


async def test_a_tool_call_stays_with_its_result():
    asked = llm.Interaction(role="model", action_calls=[{"id": "1", "name": "tool"}])
    answered = llm.Interaction(action_outputs={"1": [{"id": "result", "data": "1"}]})
    said = ["a", asked, answered, "b"]
    assert (await run("compress(interactions: said, keep: 2)", said=said))[0] == said[1:]
    assert (await run("compress(interactions: said, prefix: 2)", said=said))[0] == said[:3]


@pytest.mark.parametrize(
    ("statements", "codes"),
    [
        ('x = run extract(type: "Order")\nx.result.item -> got', []),
        ('x = run extract(type: "Order")\nx.result.iten -> got', ["flow.form.unknown-field"]),
        ('x = run extract(type: "Ordr", interactions: "")', ["flow.form.unknown-type"]),
    ],
)
def test_what_the_checker_knows(statements, codes):
    found = findings_in(f"flow f {{\nout got: string\n{statements}\n}}{ORDER}")
    assert [code for code, _ in found if code != "flow.unused.output-port"][:1] == codes


@pytest.mark.parametrize(
    "statements",
    [
        'x = run extract(page: "<p>")\nx.title -> got',
        'x = run extract(type: "title")\nx.result -> got',
        'x = run extract()\n"<p>" -> x.page\nx.title -> got',
        'x = run decide(question: "?")\nx.verdict -> got',
        'x = run decide(questions: "?")\nx.result.why -> got',
        "x = run choose(options: [1, 2])\nx.result -> got",
        'x = run compress(interactions: "a", limit: 3)\nx.result -> got',
        'x = run compress(interactions: "a")\n3 -> x.limit\nx.summary -> got',
        "x = run compress()\nx.archive -> got",
    ],
)
def test_an_unseen_action_of_such_a_name_gets_no_finding(statements):
    source = f"flow f {{\nout got: string\n{statements}\n}}"
    assert findings_in(source) == []
    assert check(source.encode(), Environment(closed=True)).diagnostics


def test_the_command_line_offers_them_with_the_models(tmp_path, capsys):
    (path := tmp_path / "f.flow").write_text(source_of("compress(interactions: said, keep: 1)"))
    command = ["run", str(path), "--input", 'said=["a", "b"]']
    assert main(command) != 0 and "--allow-llm" in capsys.readouterr().err
    assert main([*command, "--allow-llm"]) == 0


async def test_reasoning_before_an_answer_is_not_the_answer():
    answer = '<think>Perhaps {"result": true}.</think>\nNo.'
    assert (await run('decide(question: "?")', answer))[0] == [False]
