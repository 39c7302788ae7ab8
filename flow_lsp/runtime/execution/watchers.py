"""Listeners that need more of a run than its events."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from flow_lsp.language.constants import Value
from flow_lsp.runtime.execution.base_activation import BaseActivation
from flow_lsp.runtime.execution.events import Event
from flow_lsp.runtime.failures import FlowFailure, Site


class Watcher:
    """A listener that also sees each action before it starts, and each failure of a handler."""

    def __call__(self, event: Event) -> None:
        pass

    def watch(self, activation: BaseActivation) -> None:
        pass

    def reword(self, failure: FlowFailure) -> FlowFailure:
        """A handler's failure as the run is to see it."""
        return failure


class Tally(Struct):
    """How many values a stage has given, and the last of them."""

    labels: Sequence[str]
    """The names that the values of its pipeline come from and go to."""
    count: int = 0
    last: Value = None


class Variable(Struct, frozen=True):
    name: str
    kind: Literal["let", "loop"]
    value: Value
    labels: Sequence[str]
    """The names that the value comes from and goes to."""


class Observer(Watcher):
    """A watcher that also sees inside statements. Stages are counted only for one of these."""

    def tally(self, holder: object, stage: Site, labels: Sequence[str]) -> Tally:
        """Where a stage is to count. `holder` is its step's number, or stands for its `let`."""
        return Tally(labels)

    def let_ended(
        self,
        holder: object,
        step: int | None,
        site: Site,
        variables: Sequence[Variable],
        failure: FlowFailure | None,
    ) -> None:
        """A `let` in the body of `step` has been read as far as it will be."""

    def failed(self, step: int | None, failure: FlowFailure, scope: Iterable[Variable]) -> None:
        """Called for each step that a failure passes, the innermost first. A `let` has no step."""

    def thread_runs_on(self, step: int | None) -> None:
        """A step was stopped while its plain function was running, which nothing can interrupt."""
