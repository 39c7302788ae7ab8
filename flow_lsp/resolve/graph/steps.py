"""The steps that hold bodies, wait, cancel, end or log."""

from __future__ import annotations

from flow_lsp.resolve.graph.core import (
    Amount,
    Awaited,
    Body,
    CallStep,
    Channel,
    Computed,
    Loop,
    Root,
    Step,
    Stream,
)
from flow_lsp.syntax.nodes import Literal


class Block(Step):
    tried: bool
    bodies: list[Body] = []


class Branch(Step):
    """An `if`. It has a body for each condition, and one more if it has a final `else`."""

    conditions: list[Computed] = []
    bodies: list[Body] = []


class ForLoop(Loop):
    source: Stream
    parallel: Amount | None = None
    root: Root | None = None

    @property
    def limit(self) -> Amount | None:
        return self.parallel


class RepeatLoop(Loop):
    max: Amount | None = None
    carry: Carry | None = None

    @property
    def limit(self) -> Amount | None:
        return self.max


class Carry(Step):
    source: Stream


class Wait(Step):
    """`wait` in any form, or `drain`."""

    subjects: list[Awaited] = []
    several: bool = False
    first: bool = False
    drains: bool = False
    timeout: Amount | None = None


class Cancel(Step):
    call: CallStep | None = None


class Ending(Step):
    """`fail`, or `abort`. The operands are a list of none, one or two values."""

    aborts: bool
    target: Channel | None = None
    operands: Computed | None = None


class Log(Step):
    level: str | None
    format: Literal | None
    values: Computed | None = None
    """A list of the value, or of the format's arguments."""


Compound = Block | Branch | Loop
