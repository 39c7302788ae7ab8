"""What A11's users write: the checker reads it as a run does, with either library's registry."""

import importlib
import sys

import pytest

from flow_lsp.project.projects import Projects
from flow_lsp.runtime.api.actions import own_registry
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.json_schema.writer import write_type
from flow_lsp.schema.live import live_catalogue

ACTIONS = '''
import enum
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple, Optional, Union

from pydantic import BaseModel, Field

import LIBRARY as lib
from LIBRARY import Action, AsyncNode, Header, InputPort, OutputPort as Out, action_from_callable

registry = lib.ActionRegistry()
Tenant = Annotated[str, Header(name="x-tenant", description="Whose.")]
URL = InputPort(name="url", mimetype="text/uri-list", description="Where.")

class Size(enum.Enum):
    S = "s"

class Order(BaseModel):
    total: float
    note: str | None = None

@dataclass
class Box:
    side: float

class Pair(NamedTuple):
    left: int
    right: int

@registry.action(description="Given.")
async def described(text: str, it: Action) -> str:
    """Not this."""

@registry.action(description=None)
def scalars(a: int, b: float, c: bool, d: bytes, e: Any, f: list, g: dict, h: Size = Size.S) -> bytes:
    """But this."""

@registry.action
async def optional(a: str | None, b: Optional[Order], c: Union[int, None] = 1, d: "int | None" = 2) -> str | None: ...

@registry.action
async def compound(a: list[int], b: Literal["x"], c: int | str, d: Box, e: datetime, f: Decimal) -> Pair: ...

@registry.action
async def fields(a: Annotated[int, Field(description="A.")], b: int = Field(3, description="B.")) -> Annotated[int, Field(ge=0)]: ...

@registry.action(output=Out(name="orders", description="Each."))
async def streams(a: AsyncIterator[str], b: AsyncIterable[Order], c: AsyncIterator[list[int]]) -> AsyncIterator[Order]:
    yield Order(total=1)

@registry.action(output=Out(mimetype="image/png"))
async def picture(raw: Annotated[Any, InputPort(mimetype="text/plain")]) -> bytes: ...

@registry.action
def plain_generator(n: int) -> Iterator[int]:
    yield n

@registry.action
async def marked(
    target: Annotated[str, URL],
    a: Annotated[int, InputPort(required=False)],
    b: Annotated[Any, lib.InputPort(typeinfo=Order, name=None)],
    c: Annotated[AsyncIterator[int], InputPort(required=True, unary=True)],
    d: Annotated[int | None, InputPort(required=True)] = 4,
) -> None: ...

@registry.action(output="ignored")
async def nodes(
    raw: AsyncNode,
    lines: Annotated[AsyncNode, InputPort(mimetype="text/plain", required=False)],
    one: Annotated[AsyncNode, InputPort(unary=True, typeinfo=int)],
    words: Annotated[AsyncNode, Out(mimetype="text/plain", description="Each.", unary=False)],
    total: Annotated[AsyncNode, Out()],
    last: Annotated[AsyncNode, Out(name="the-order", typeinfo=Order, unary=True)],
) -> None: ...

@registry.action(headers={"x-extra": lib.ActionHeaderSchema("x-extra", "More.")})
async def headed(
    tenant: Tenant,
    x_count: Annotated[int, Header()],
    x_maybe: Annotated[str | None, Header()],
    x_any: Annotated[Any, Header()],
    x_fixed: Annotated[int, Header(default=3)],
    x_made: Annotated[list[str], Header(default_factory=list)],
    x_own: Annotated[str, Header()] = "own",
) -> int: ...

async def first(text: str) -> int: ...
async def second(text: Annotated[str, URL]) -> int: ...
async def third(n: int) -> str: ...

schema, handler = action_from_callable(first, description="Derived.")
registry.register(schema.name, schema, handler)
registry.register("two", *lib.action_from_callable(second, name="two", output="size"))
PAIR = action_from_callable(fn=first, name="paired")
registry.register("paired", PAIR[0], PAIR[1])
for function in (second, third):
    made, made_handler = action_from_callable(function)
    registry.register(made.name, made, made_handler)

def install(into: lib.ActionRegistry):
    @into.action
    async def installed(text: str | None) -> str: ...
install(registry)
'''  # noqa: E501
FLOWS = '''
registry.flow("""
flow greet {
  in  name:  string required "Who."
  out reply: string stream
  name -> reply
}""", name="say-hello")
registry.flow("""
flow own-name {
  out n: integer
  1 -> n
}""")
'''


def facts(action):
    def of(port):
        counted = port.stream, port.unknown_count
        type_ = write_type(port.type)
        # Older pydantics title each position of a named tuple, which constrains nothing.
        for position in type_.get("prefixItems", ()):
            position.pop("title", None)
        return port.name, type_, *counted, port.required, port.converts, port.description

    sides = action.inputs, action.outputs, action.headers
    ports = [[of(port) for port in side.values()] for side in sides]
    return action.description, action.open_inputs, action.open_outputs, action.runnable, *ports


@pytest.mark.parametrize("future", ["", "from __future__ import annotations\n"])
@pytest.mark.parametrize("setting", ["", 'actions = ["agreed:registry"]'])
@pytest.mark.parametrize("library", ["flow_lsp", "a11"])
async def test_the_scan_and_the_live_registry_agree(
    root, write, library, setting, future, monkeypatch
):
    source = future + ACTIONS.replace("LIBRARY", library) + FLOWS * (library == "flow_lsp")
    write({"agreed.py": source, "flow.toml": setting})
    monkeypatch.syspath_prepend(root)
    monkeypatch.delitem(sys.modules, "agreed", raising=False)
    registry = own_registry(importlib.import_module("agreed").registry)
    live = Environment([lambda: live_catalogue(registry)])
    scanned = Projects().environment_for(root / "main.flow")

    names = registry.list_registered_actions()
    assert len(names) == {"flow_lsp": 19, "a11": 17}[library]
    for name in names:
        assert facts(scanned.action(name)) == facts(live.action(name)), name
        assert not scanned.action(name).unlisted


@pytest.mark.parametrize(
    ("parameter", "is_open"),
    [
        ("x: Annotated[str, InputPort(name=compute())]", (True, False)),
        ("x: Annotated[str, InputPort(**compute())]", (True, False)),
        ("x: Annotated[AsyncNode, OutputPort(unary=compute())]", (False, True)),
        ("x: Annotated[str, Header(name=compute())]", (False, False)),
    ],
)
def test_a_computed_marker_leaves_its_side_open(scan, parameter, is_open):
    action = scan(f"""
        from typing import Annotated
        from flow_lsp import *
        registry = ActionRegistry()
        @registry.action
        async def f({parameter}) -> None: ...
    """).action("f")
    assert (action.open_inputs, action.open_outputs) == is_open
    assert not (action.ports or action.headers)


def test_the_header_of_another_library_is_no_marker(scan):
    env = scan("""
        from typing import Annotated
        from fastapi import Header
        import flow_lsp
        registry = flow_lsp.ActionRegistry()
        @registry.action
        def f(x: Annotated[str, Header()]) -> None: ...
    """)
    assert list(env.action("f").inputs) == ["x"]


def test_a_description_is_not_taken_for_code(scan):
    env = scan("""
        import flow_lsp
        registry = flow_lsp.ActionRegistry()
        @registry.action(description="The def of a word.")
        def define(word: str) -> str: ...
    """)
    assert list(env.action("define").inputs) == ["word"]


def test_a_registry_that_is_handed_in_may_be_a11s_if_the_project_has_one(scan):
    installing = """
        def install(registry):
            @registry.action
            async def ping(x: str | None) -> str: ...
    """
    action = scan(installing, {"app.py": "import a11\nr = a11.ActionRegistry()"}).action("ping")
    assert sorted(action.outputs) == ["output", "result"]
    assert not action.inputs["x"].required
    moved = {"app.py": "import flow_lsp as a11\nr = a11.ActionRegistry()"}
    assert list(scan(installing, moved).action("ping").outputs) == ["result"]
