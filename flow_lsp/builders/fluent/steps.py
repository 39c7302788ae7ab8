"""The steps of a fluent flow, as data."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import astuple

from flow_lsp.builders.messages import Message


class Chain(Struct, eq=False):
    name: str
    description: str
    steps: list[Step] = []

    def may_end_in_reply(self) -> bool:
        """Whether a run can end with a model's answer that is known beforehand to be the last."""
        last = [step for chain in _reached([self], _ending) for step in chain.steps[-1:]]
        combined = [step.aggregator for step in last if isinstance(step, Fork)]
        return any(isinstance(each, Reply | str) for each in (*last, *combined))

    def forked(self) -> set[Chain]:
        """The chains that this chain may run as a branch of a fork, or inside one."""
        every = (step for chain in _reached([self], _inside) for step in chain.steps)
        forks = (step for step in every if isinstance(step, Fork))
        return _reached([branch for fork in forks for branch in fork.branches], _inside)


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


def _reached(first: list[Chain], following: Callable[[Chain], Iterable[object]]) -> set[Chain]:
    found = set(pending := [*first])
    while pending:
        new = {each for each in following(pending.pop()) if isinstance(each, Chain)} - found
        found |= new
        pending += new
    return found


def _ending(chain: Chain) -> Iterable[object]:
    """The parts of a chain that can give its last message. Callers pick out the chains."""
    match chain.steps[-1:]:
        case [Then(inner)]:
            return [inner]
        case [Fork(_, aggregator)]:
            return [aggregator]
        case [When(_, then, otherwise)]:
            return [then, otherwise]
        case [Branch(_, choices)]:
            return choices.values()
    return []


def _inside(chain: Chain) -> Iterable[object]:
    """The parts of all of a chain's steps. Callers pick out the chains."""
    for step in chain.steps:
        yield from astuple(step)
        yield from step.branches if isinstance(step, Fork) else ()
        yield from step.choices.values() if isinstance(step, Branch) else ()
