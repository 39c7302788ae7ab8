"""What a run asks of its journal, if it is durable. The package `journal` implements it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol

from flow_lsp.language.constants import Value
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.events import ModelUsed
from flow_lsp.runtime.scheduling.fibers import Timer, Waiting
from flow_lsp.runtime.scheduling.signals import Signal

nested_label: ContextVar[str] = ContextVar("nested_label", default="")


@contextmanager
def labelled(label: str) -> Iterator[None]:
    """Name the run that a handler starts in this block, for runs that may start in any order.

    The label of a tool call starts with the tool's name and the call's id, as two words.
    """
    token = nested_label.set(label)
    try:
        yield
    finally:
        nested_label.reset(token)


class ExternalSignal(Signal):
    """A signal that something other than the run's own steps changes."""

    @property
    def may_change(self) -> bool:
        return True


class Performer(Protocol):
    """The parts of a call that a replay leaves out."""

    def admit(self) -> Waiting[None]: ...

    def new_handler_side(self) -> BaseActivation:
        """An activation with the call's inputs, and no outputs yet."""

    def run(self, handler_side: Any) -> Waiting[None]: ...


class JournaledCall(Protocol):
    """A call of a durable run, for a handler that resumes its work when the call starts again."""

    @property
    def began_at(self) -> int:
        """When the call got its inputs, in nanoseconds since 1970."""

    async def approve_for_peer(self, arguments: dict[str, Value]) -> None:
        """Answer the peer's request to start the call, by returning or by raising the refusal."""

    def values_given(self, port: str) -> int: ...

    def recall(self, name: str) -> Value:
        """What an earlier start remembered under this name, or None."""

    async def remember(self, name: str, value: Value) -> None: ...


class Journal(Protocol):
    def now(self) -> int:
        """The time of the last entry, which is the flow's own time."""

    def elapsed(self) -> float | None:
        """The seconds since the run began, if its events have the times of its journal."""

    def around(self, work: Waiting[None]) -> Waiting[None]: ...

    def perform(self, activation: BaseActivation, performer: Performer) -> Waiting[None]: ...

    def admitting(self, work: Waiting[None]) -> Waiting[None]:
        """Pass the gate in a replay too, for a flow or for all the attempts at a call."""

    def obtain_approval(self, activation: BaseActivation) -> Waiting[None]: ...

    def call_of(self, activation: BaseActivation) -> JournaledCall | None: ...

    def timer(
        self, path: str, seconds: float, then: Callable[[], None] | None, *, is_timeout: bool
    ) -> Timer: ...

    def charge(self, used: ModelUsed) -> None: ...

    def nest(self, run: Any, caller: BaseActivation) -> None:
        """Give a run that a handler starts its part of the journal."""

    def waits_for_approval(self) -> bool: ...

    def on_waiting(self) -> None:
        """Called when the run can only wait for approvals, which is no deadlock."""
