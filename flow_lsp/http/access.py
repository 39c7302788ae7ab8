"""Who sent a request, and what they may do."""

import inspect
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import TypeAlias

from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.runtime.api.durable import StoredRun


class Caller(Struct, frozen=True):
    name: str
    """The caller's runs belong to this name, and decisions are recorded under it."""
    flows: Collection[str] | None = None
    """The flows that the caller may start. None allows all."""
    may_approve: bool = False
    may_see_all: bool = False
    """Whether the caller sees other callers' runs, and with `may_approve` decides them."""
    headers: Mapping[str, object] = {}
    """Flow headers for the caller's runs, such as a tenant. They win over the client's."""

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name and self.name.isprintable()):
            raise invalid(f"a caller's name is printable text, not {self.name!r}")
        if isinstance(self.flows, str):
            raise invalid("a caller's `flows` is a list of names")


def may_start(caller: Caller, flow: str) -> bool:
    return caller.flows is None or flow in caller.flows


def may_see(caller: Caller, run: StoredRun) -> bool:
    """Runs of `flow run` may be in the same store, and are not served."""
    return run.is_submitted and (run.owner == caller.name or caller.may_see_all)


Authorize: TypeAlias = Callable[[Request], Awaitable[Caller | None] | Caller | None]


async def caller_of(request: Request, authorize: Authorize) -> Caller:
    """A plain function runs in a thread, as an endpoint of Starlette does."""
    is_async = inspect.iscoroutinefunction(authorize)
    answer = authorize(request) if is_async else await run_in_threadpool(authorize, request)
    caller = await answer if inspect.isawaitable(answer) else answer
    if caller is None:
        raise failure(StatusCode.UNAUTHENTICATED, "the request has no valid credentials")
    if not isinstance(caller, Caller):
        raise TypeError(f"`authorize` must return a `Caller` or None, not {type(caller).__name__}")
    return caller
