"""What the page asks of its server. Each request has an `id`, which its one answer repeats."""

from typing import Any, TypeAlias

import msgspec
from msgspec import Struct


class Numbered(Struct):
    id: int


class _Request(Struct, tag_field="ask", tag=str.lower):
    pass


class Overview(_Request):
    """The flows and the conversations."""


class Changes(_Request):
    """Something short that differs when the overview does. The page asks for it often."""


class Draw(_Request):
    flow: str


class Open(_Request):
    conversation: str


class Delete(_Request):
    conversation: str


class Edit(_Request):
    """Changes the keys of the state in which the JSON texts `before` and `after` differ."""

    conversation: str
    before: str
    after: str


class Send(_Request):
    """Without a conversation it starts one, and without a flow the application picks."""

    message: str
    conversation: str | None = None
    flow: str | None = None


class Start(_Request):
    flow: str
    inputs: dict[str, Any] = {}
    headers: dict[str, str] = {}


class Follow(_Request):
    """Waits until the run is past `version`, and gets the records after the first `known`."""

    run: str
    version: int = -1
    known: int = 0


class Decide(_Request):
    run: str
    approval: str
    approved: bool


class Stop(_Request):
    run: str


class Recall(_Request):
    """The records of a stored turn."""

    conversation: str
    turn: int


class Save(_Request):
    """A page that replays a form's run, or else a stored turn."""

    run: str | None = None
    conversation: str = ""
    turn: int = 0


Request: TypeAlias = (
    Overview
    | Changes
    | Draw
    | Open
    | Delete
    | Edit
    | Send
    | Start
    | Follow
    | Decide
    | Stop
    | Recall
    | Save
)

decode = msgspec.json.Decoder(Request).decode
