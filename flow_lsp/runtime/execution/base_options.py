"""What a host can set for a run, and for every run that its handlers start."""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypeAlias

from msgspec import Struct

from flow_lsp.base.status import invalid
from flow_lsp.runtime.execution.costs import Budget, Price
from flow_lsp.runtime.execution.events import ApprovalAsked, Event, Logged, to_logger
from flow_lsp.runtime.limits import Limits

Approver: TypeAlias = Callable[[ApprovalAsked], Awaitable[bool] | bool]


class BaseOptions(Struct, frozen=True, kw_only=True):
    """The fields of `RunOptions` whose types do not name `Action`."""

    limits: Limits = Limits()
    listeners: Sequence[Callable[[Event], None]] = ()
    log: Callable[[Logged], None] = to_logger
    validate_inputs: bool = True
    """Whether inputs are checked against their types. A peer's or a model's always are."""
    approver: Approver | None = None
    prices: Mapping[str, Price] = {}
    """By `MODEL` or `PROVIDER/MODEL`. They win over the published ones."""
    budget: Budget | None = None
    trace: str | os.PathLike[str] | None = None
    """The file to write a trace to."""
    trace_previews: bool = True

    def __post_init__(self) -> None:
        if not (self.approver is None or callable(self.approver)):
            raise invalid("`approver` is a function that is given the request, and returns a bool")
        if not isinstance(self.budget, Budget | None):
            raise invalid("`budget` is a `flow.Budget(dollars=..., tokens=...)`")
        prices = self.prices.values() if isinstance(self.prices, Mapping) else [None]
        if not all(isinstance(price, Price) for price in prices):
            raise invalid('`prices` is `{"MODEL": flow.Price(INPUT, OUTPUT)}`')
