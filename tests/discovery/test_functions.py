import importlib
import sys

import pytest

from flow_lsp.language.joining import same_type
from flow_lsp.project.projects import Projects
from flow_lsp.schema.environment import Environment
from flow_lsp.schema.live import live_catalogue

ACTIONS = '''
import typing as t
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Optional, TypedDict

from pydantic import BaseModel, Field

import flow_lsp
from flow_lsp import Action, ActionRegistry

registry = ActionRegistry()
LOOK_UP = "look-up"
Words = AsyncIterator[str]

class Size(Enum):
    S = "s"
    L = "l"

class Line(BaseModel):
    sku: str
    size: Size = Size.S

class Order(BaseModel):
    A11_SERIAL_TAG: ClassVar[str] = "shop.Order"
    lines: list[Line]

@dataclass
class Box:
    side: float

class Label(TypedDict):
    text: str
    boxes: list[Box]

class Parts(NamedTuple):
    head: Annotated[str, Field(description="The first.")]
    rest: Words

class Pair(NamedTuple):
    left: int
    right: Optional[Line]

@registry.action
async def scalars(a: str, b: int, c: float = 1.0, *, d: bool, e: bytes = b"", f=None) -> int:
    """First line.

        Indented.
    Last.
    """

@registry.action(name=LOOK_UP, output="order")
def look_up(key: Annotated[str, Field(description="Which.")], n: int = Field(3, ge=1)) -> Order: ...

@registry.action("put-away")
def put(order: "Order", labels: list[Label], box: Box | None, action: Action) -> None: ...

@registry.action(
    output="text",
)
async def joined(a: Words, b: t.AsyncIterator[Line], c: AsyncIterable) -> AsyncGenerator[str, None]:
    yield ""

@registry.action()
def plain_streams(a: Iterator[int], b: Iterable[int], it: flow_lsp.Action) -> Iterable[Label]:
    yield from ()

@registry.action
def returns_a_list(at: datetime, wait: timedelta, path: Path, anything: Any) -> Iterable[int]:
    def inner():
        yield 1
    return [1]

@registry.action
async def untyped(x):
    yield x

@registry.action
async def parts(mode: Literal["a", "b"] = Field(description="How.")) -> Parts: ...

@registry.action
def pairs(extra: dict[str, int]) -> Iterator[Pair]:
    return iter(())

def later(x: int) -> str: ...
registry.action(later)
registry.action(name="later-too")(later)

class Service:
    def greet(self, name: str) -> str: ...

service = Service()
registry.action(service.greet, output="greeting")
'''


@pytest.mark.parametrize("future", ["", "from __future__ import annotations\n"])
def test_the_scan_and_the_live_registry_agree(root, write, future, monkeypatch):
    write({"agreed.py": future + ACTIONS})
    monkeypatch.syspath_prepend(root)
    monkeypatch.delitem(sys.modules, "agreed", raising=False)
    registry = importlib.import_module("agreed").registry
    live = Environment([lambda: live_catalogue(registry)])
    scanned = Projects().environment_for(root / "main.flow")

    assert len(registry.list_registered_actions()) == 12
    for name in registry.list_registered_actions():
        theirs, ours = live.action(name), scanned.action(name)
        assert (ours.description, ours.runnable) == (theirs.description, True)
        assert not ours.open_inputs and not ours.open_outputs, name
        for side in ("inputs", "outputs"):
            assert list(getattr(ours, side)) == list(getattr(theirs, side)), name
            for a, b in zip(
                getattr(ours, side).values(), getattr(theirs, side).values(), strict=True
            ):
                assert (str(a), a.description) == (str(b), b.description), name
                assert same_type(a.type, b.type), (name, a.name)


def test_a_port_is_located_at_its_parameter(scan):
    env = scan("""
        from app import registry
        @registry.action
        def greet(first: str,
                  last: str) -> str: ...
    """, {"app.py": "import flow_lsp\nregistry = flow_lsp.ActionRegistry()\n"})  # fmt: skip
    origin = env.action("greet").inputs["last"].origin
    assert (origin.line, origin.column) == (6, 11)


def test_a_registry_that_is_handed_in_may_be_ours(scan):
    env = scan("""
        def install(registry):
            @registry.action
            async def ping() -> str: ...
    """)
    assert list(env.action("ping").outputs) == ["result"]


def test_the_action_decorators_of_other_libraries_declare_nothing(scan):
    env = scan("""
        from django.contrib import admin
        from slack_bolt import App
        app = App()
        @admin.action(description="Publish")
        def read_file(modeladmin, request, queryset): ...
        @app.action("approve")
        def approve(ack): ...
    """)
    assert "path" in env.action("read_file").inputs
    assert env.action("approve") is None


@pytest.mark.parametrize(
    ("declaration", "is_open"),
    [
        ("def f(x: int) -> library.Result: ...", (False, True)),
        ("def f(x: int) -> namedtuple('P', 'a b'): ...", (False, True)),
        ("def f(x: Twice) -> int: ...", (True, False)),
        ("def f[T](x: T -> int: ...", (True, True)),
    ],
)
def test_what_only_running_can_tell_leaves_that_side_open(scan, declaration, is_open):
    env = scan(f"""
        import library, flow_lsp
        from collections import namedtuple
        registry = flow_lsp.ActionRegistry()
        Twice = int
        Twice = str
        @registry.action
        {declaration}
    """)
    assert (env.action("f").open_inputs, env.action("f").open_outputs) == is_open
