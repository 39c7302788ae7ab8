import json

import pytest

from flow_lsp import flow, llm
from flow_lsp.chat import Context, Engine, Flow, Message
from tests.llm.turns import KEY

each_provider = pytest.mark.parametrize("name", ["claude", "gemini", "openai", "ollama"])

SOURCE = """
struct Order {
  item:  string required
  parts: Order[]
}
flow read {
  out order: Order
  found = run extract(type: "Order", interactions: "One tea.")
  found.result -> order
}
"""


@each_provider
async def test_a_step_reaches_the_provider_with_its_key_and_schema(host, mock, name):
    llm.register_model_steps(host.registry)
    mock.will(["{}"], ['{"item":', ' "tea"}'])
    read = flow.register(SOURCE, host.registry).main
    outputs = await read.invoke(headers=mock.headers_for(name, api_key=KEY))
    assert outputs["order"]["item"] == "tea"
    assert [KEY in str(each.headers) for each in mock.requests] == [True, True]
    assert "`result.item` is required" in json.dumps(mock.requests[1].body)


@each_provider
async def test_an_engine_asks_the_model_that_its_headers_choose(mock, name):
    mock.will(['{"result": true}'], ["Hello."])
    engine = Engine(headers=mock.headers_for(name, api_key=KEY))
    built = Flow().when("Is it a greeting?", Flow().reply())
    context = await built.execute(Context([Message.user("Hi")]), engine)
    assert context.messages[-1] == Message.assistant("Hello.")
