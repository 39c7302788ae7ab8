"""What is kept of a conversation and of each of its turns."""

from msgspec import Struct

from flow_lsp.base.status import Status
from flow_lsp.runtime.api.events import Usage


class Turn(Struct, frozen=True, kw_only=True):
    """A message and what came of it. After a failure, `reply` is as much as had been written."""

    number: int
    """Turns are numbered from 1."""
    message: str
    reply: str
    flow: str
    status: Status
    usage: Usage
    started: float
    """In seconds since 1970."""
    seconds: float


class Summary(Struct, frozen=True, kw_only=True):
    """A conversation, as a list shows it."""

    id: str
    title: str
    updated: float
    """In seconds since 1970."""
    turns: int
    usage: Usage
    is_damaged: bool = False
    """Whether the row cannot be read. Such a conversation can be deleted, but not opened."""
