"""A project of Python and Flow for the tests of references and renaming."""

from textwrap import dedent

from flow_lsp.ide.rename import rename

HEAD = """\
from typing import NamedTuple
from pydantic import BaseModel, Field
from flow_lsp import Action, ActionPortSchema, ActionRegistry, ActionSchema, flow
registry = ActionRegistry()
"""
MODELS = """\
from pydantic import BaseModel, Field
class Named(BaseModel):
    name: str = Field(alias="fullName")
class Guest(Named):
    age: int = 0
    town: str = ""
class Room(BaseModel):
    name: str
class Stay(BaseModel):
    guest: Guest | None = None
    rooms: list[Room]
    A11_SERIAL_TAG = "inn.Booking"
"""
APP = f"""{HEAD}from models import Stay
@registry.action(name="find-stay", output="stay")
def find(key: str, fresh: bool = False) -> Stay: ...
class Split(NamedTuple):
    head: str
    tail: str
@registry.action
def halve(text: str) -> Split: ...
def helper(key): ...
"""
CALLER = 'flow main {\n  found = run find-stay(key: "a")\n  %s\n}\n'


def python(text):
    return HEAD + dedent(text)


def check_rename(made):
    """Exactly the marked ranges change."""
    changes = rename(made.workspace, made.file, made.offset, "other")
    found = [(made.name_of(file), e.start, e.end) for file in changes for e in changes[file]]
    assert sorted(found) == sorted(made.marked)
    assert {edit.text for each in changes.values() for edit in each} == {"other"}


MARKED = """
    from typing import Annotated
    from flow_lsp import AsyncNode, InputPort, OutputPort, action_from_callable
    @registry.action
    async def cut(
        source: Annotated[str, InputPort(name="text")],
        parts: Annotated[AsyncNode, OutputPort(name="words")],
        total: Annotated[AsyncNode, OutputPort()],
    ) -> None: ...
    @registry.action(output=OutputPort(name="size"))
    def measure() -> int: ...
    @registry.action(output=OutputPort(description="Any."))
    def pick() -> int: ...
    def tell() -> int: ...
    registry.register("tell", *action_from_callable(tell))
"""
MARKED_CALLS = """flow a {
  c = run cut(text: "a")
  m = run measure()
  p = run pick()
  t = run tell()
  zip(c.words, c.total, m.size, p.result) -> _
}"""
