"""What one run may use. Past a limit it fails, even under `try`, and names the limit."""

from datetime import timedelta
from math import inf
from typing import TypeAlias

from msgspec import Struct, structs

from flow_lsp.base.status import StatusCode, invalid
from flow_lsp.language.constants import Duration
from flow_lsp.runtime.failures import FlowFailure, failed
from flow_lsp.runtime.values.sizes import DEFAULT_MAX_VALUE_BYTES
from flow_lsp.runtime.values.times import seconds_in

Timeout: TypeAlias = float | timedelta | Duration | None
"""A number is seconds."""


class Limits(Struct, frozen=True, kw_only=True):
    max_buffered_bytes: int = 512 * 2**20
    """Values kept for readers that have not had them yet, over all the streams of a run."""
    max_value_bytes: int = DEFAULT_MAX_VALUE_BYTES
    max_live_steps: int = 250_000
    max_call_depth: int = 2_000
    max_loop_passes: int = 10_000_000
    """The passes of any one loop."""
    max_seconds: float = 24 * 3600

    def __post_init__(self) -> None:
        for name, amount in structs.asdict(self).items():
            if not isinstance(amount, int | float) or not amount > 0:
                raise invalid(f"`{name}` must be a number above 0, not {amount!r}")

    def exceeded(self, name: str, what: str) -> FlowFailure:
        """`what` is the start of a sentence, such as "this loop has more passes"."""
        late = name == "max_seconds"
        code = StatusCode.DEADLINE_EXCEEDED if late else StatusCode.RESOURCE_EXHAUSTED
        return failed(code, f"{what} than `{name}`, which is {getattr(self, name):,}", fatal=True)


def seconds_of(timeout: Timeout) -> float:
    if timeout is None:
        return inf
    if isinstance(timeout, Duration):
        return seconds_in(timeout)
    if isinstance(timeout, timedelta):
        return timeout.total_seconds()
    if isinstance(timeout, int | float) and timeout == timeout:
        return timeout
    raise invalid(f"a timeout is a number of seconds or a `timedelta`, not {timeout!r}")
