"""The steps of a fluent flow, as data."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from msgspec import Struct

from flow_lsp.chat.messages import Message


class Chain(Struct, eq=False):
    name: str
    description: str
    steps: list[Step] = []

    def may_end_in_reply(self) -> bool:
        """Whether a run can end with a model's answer that is known beforehand to be the last."""
        pending: list[Chain | None] = [self]
        seen = set()
        while pending:
            if (chain := pending.pop()) is None or chain in seen or not chain.steps:
                continue
            seen.add(chain)
            match chain.steps[-1]:
                case Reply() | Fork(aggregator=str()):
                    return True
                case Then(inner) | Fork(aggregator=Chain() as inner):
                    pending.append(inner)
                case When(_, then, otherwise):
                    pending += [then, otherwise]
                case Branch(_, choices):
                    pending += choices.values()
        return False


class Add(Struct):
    message: Message
    at_start: bool


class Reply(Struct):
    instructions: list[Message]


class Then(Struct):
    chain: Chain


class Custom(Struct):
    function: Callable[..., object]


class When(Struct):
    question: str
    then: Chain
    otherwise: Chain | None


class Branch(Struct):
    question: str
    choices: dict[str, Chain]


class Repeat(Struct):
    body: Chain
    until: str | None
    most: int


class Fork(Struct):
    branches: list[Chain]
    aggregator: str | Chain | None


class Compress(Struct):
    keep: int | None
    prefix: int
    aggregator: str | Chain | None


Step: TypeAlias = Add | Reply | Then | Custom | When | Branch | Repeat | Fork | Compress
