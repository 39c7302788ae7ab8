"""What the clients of one server may use. Past a limit, a request is refused at once."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from msgspec import Struct, structs

from flow_lsp.base.status import StatusCode, failure, invalid


class HttpLimits(Struct, frozen=True, kw_only=True):
    """Each run and stream holds a file descriptor, and many systems allow a process 1,024."""

    max_body_bytes: int = 2**20
    max_runs: int = 256
    """Runs under way at once. A run that only waits for an approval does not count."""
    max_runs_per_caller: int = 32
    max_streams: int = 512
    max_streams_per_caller: int = 32
    max_outputs_bytes: int = 16 * 2**20
    """A run with larger outputs shows them only in its events."""

    def __post_init__(self) -> None:
        for name, amount in structs.asdict(self).items():
            if not isinstance(amount, int | float) or not amount >= 1:
                raise invalid(f"`{name}` must be a number from 1 up, not {amount!r}")


class Quota:
    """Counts one kind of thing, such as `streams`, for all callers and for each."""

    def __init__(self, kind: str, most: int, most_per_caller: int) -> None:
        self._kind, self._most, self._most_per_caller = kind, most, most_per_caller
        self._held: Counter[str] = Counter()

    @contextmanager
    def held_by(self, caller: str, others: Iterable[str] = ()) -> Iterator[None]:
        """Hold one for the block, or refuse.

        `others` are the callers of those counted elsewhere.
        """
        held = self._held + Counter(others)
        if held.total() >= self._most:
            self._refuse("the server has", self._most, f"max_{self._kind}")
        if held[caller] >= self._most_per_caller:
            self._refuse("you have", self._most_per_caller, f"max_{self._kind}_per_caller")
        self._held[caller] += 1
        try:
            yield
        finally:
            self._held -= Counter([caller])

    def _refuse(self, subject: str, most: int, limit: str) -> None:
        message = f"{subject} as many {self._kind} as `{limit}` allows, which is {most:,}"
        raise failure(StatusCode.RESOURCE_EXHAUSTED, f"{message}; try again later")
