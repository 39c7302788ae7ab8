"""Small graphs whose nodes leave their names in the state."""

from typing import Annotated

from pydantic import BaseModel

from flow_lsp.chat.graph import Flow, FlowRunner, Merge
from tests.chat.common import assert_is_clean


class Trail(BaseModel):
    seen: Annotated[list[str], Merge.append] = []
    items: list | None = []
    note: str = ""


def marking(name):
    async def mark(state):
        return {"seen": [name]}

    return mark


def graph(names, edges=""):
    """`edges` are pairs of one-letter names."""
    built = Flow("g", state=Trail)
    for name in names:
        built.node(name, marking(name))
    for source, target in edges.split():
        built.edge(source, target)
    return built


async def final(built, registry=None, **start):
    assert_is_clean(built.source())
    return (await FlowRunner(registry).run(built, start)).state


async def trail(built):
    return "".join((await final(built)).seen)
