"""Serves an agent that runs a state graph, for the page's tests."""

from flow_lsp import ui
from flow_lsp.chat import Chat
from flow_lsp.chat.graph import Call, Flow, FlowRunner, Map
from tests.builders.graphs import Trail
from tests.ui.shop import registry

till = (
    Flow("till", state=Trail)
    .node("pay", Call("pay", {"euros": 3, "note": "tea"}, "note"))
    .node("print", Map("items", tool="label", into="seen"))
    .edge("pay", "print")
    .end("print")
)


async def agent(message, session):
    start = {"items": [{"text": message.text, "street": "Quay 1"}]}
    yield (await FlowRunner(session.executor).run(till, start)).state.note


if __name__ == "__main__":
    ui.serve(Chat(agent, registry=registry), port=0)
