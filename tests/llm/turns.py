"""A host with a model and a few actions, and one turn with it."""

from contextlib import contextmanager

import pytest

import flow_lsp
from flow_lsp import flow, llm

KEY = "sk-test-0123456789"
ALLOWED = "x-a11-allowed-llm-actions"

ASK = """
flow ask {
  in  said:     any stream
  in  config:   object
  in  tools:    any stream
  out text:     string stream
  out thoughts: string stream
  out events:   any stream
  out turn:     a11.sdk.Interaction stream

  model = run interact_with_llm(interactions: said, config: config, tools: tools)
  model.text_output -> text
  model.thoughts -> thoughts
  model.event_stream -> events
  model.new_interactions -> turn
}
"""


class Host:
    def __init__(self):
        self.registry = registry = flow_lsp.ActionRegistry()
        self.ran = []
        self.events = []
        self.options = flow_lsp.RunOptions(listeners=[self.events.append])
        registry.register("interact_with_llm", llm.INTERACT_WITH_LLM_SCHEMA, llm.interact_with_llm)
        llm.register_flow_tools(registry)

        @registry.action(output="report")
        async def get_weather(city: str) -> str:
            """The weather in a city."""
            self.ran.append(("get_weather", city))
            return f"22°C in {city}"

        @registry.action
        async def erase(what: str) -> str:
            self.ran.append(("erase", what))
            return "gone"

    def start(self, said="Hello?", headers=None, **inputs):
        plan = flow.loads(ASK).main
        options = {"registry": self.registry, "headers": headers, "run_options": self.options}
        return plan.start(said=said, **inputs, **options)

    async def ask(self, *arguments, **named):
        async with self.start(*arguments, **named) as run:
            return await run.outputs()

    async def call(self, name, headers=None, node_map=None, **inputs):
        """The only output of an action that the host starts itself."""
        action = self.registry.make_action(name, node_map=node_map)
        for header, value in (headers or {}).items():
            action.set_header(header, value)
        for port in action.schema.inputs:
            await action[port].finalize(inputs.get(port))
        await action.run(self.options).wait()
        return await action[next(iter(action.schema.outputs))].consume()

    def heard(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


@contextmanager
def fails(code, *words):
    with pytest.raises(flow_lsp.StatusException) as caught:
        yield caught
    status = caught.value.status
    assert status.code.name == code, status
    assert [word for word in words if word not in status.message] == [], status
