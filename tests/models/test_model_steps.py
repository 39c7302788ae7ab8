"""A small model's answers prove that the forms are enforced and read, not that it is right."""

from flow_lsp import flow, llm
from flow_lsp.chat import Context, Engine, Flow, Message
from tests.llm.turns import Host

SOURCE = """
struct Pet {
  name: string required
  age:  integer 0..30 required
}
flow read {
  in  said: string
  out pet:  Pet
  out kind: string
  out old:  bool

  found = run extract(type: "Pet", interactions: said)
  chosen = run choose(question: "What animal is it?", options: ["cat", "dog"], interactions: said)
  decided = run decide(question: "Is it old?", interactions: said)
  found.result -> pet
  chosen.result -> kind
  decided.result -> old
}
"""


async def test_each_step_gets_an_answer_that_fits(local_model):
    registry = Host().registry
    llm.register_model_steps(registry)
    read = flow.register(SOURCE, registry).main
    got = await read.invoke(said="My dog Biscuit is 4 years old.", headers=local_model.headers)
    assert got["pet"] == {"name": "Biscuit", "age": 4}
    assert got["kind"] in ("cat", "dog") and isinstance(got["old"], bool)


async def test_a_fluent_flow_branches_and_replies(local_model):
    answer = Flow().reply("What is my dog called? Answer in one word.")
    context = Context([Message.user("My dog is called Biscuit.")])
    built = Flow().branch("Is it about a pet or a car?", pet=answer, car=answer)
    await built.execute(context, Engine(headers=local_model.headers))
    assert "Biscuit" in context.messages[-1].content
