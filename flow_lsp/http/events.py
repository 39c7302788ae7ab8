"""A run's outputs and changes of state, as server-sent events."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractContextManager, aclosing

from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from flow_lsp.base.status import StatusException, invalid
from flow_lsp.language.constants import Value
from flow_lsp.remote import logs
from flow_lsp.runtime.api.durable import Store, StoredEvent, StoredRun
from flow_lsp.runtime.api.values import to_json

LONGEST_EVENT_ID = 18
_SEND_SECONDS = 60
"""A client that takes nothing for this long loses its stream, and can go on from its last id."""


def last_event_id(request: Request) -> int:
    given = request.headers.get("last-event-id") or "0"
    if not (given.isascii() and given.isdecimal() and len(given) <= LONGEST_EVENT_ID):
        raise invalid("`Last-Event-ID` must be the id of an event, which is a number")
    return int(given)


class EventStream(EventSourceResponse):
    """A response that holds `slot` while it is open. Entering the slot may refuse the request."""

    def __init__(
        self,
        store: Store,
        run_id: str,
        after: int,
        described: Callable[[StoredRun], dict[str, Value]],
        slot: AbstractContextManager[None],
    ) -> None:
        events = _events(store, run_id, after, described)
        super().__init__(events, sep="\n", send_timeout=_SEND_SECONDS)
        self._slot = slot

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._slot:
            await super().__call__(scope, receive, send)


async def _events(
    store: Store, run_id: str, after: int, described: Callable[[StoredRun], dict[str, Value]]
) -> AsyncIterator[ServerSentEvent]:
    state = None
    try:
        async with aclosing(store.follow(run_id, after)) as changes:
            async for change in changes:
                if isinstance(change, StoredEvent):
                    yield _of_output(change)
                elif (current := to_json(described(change))) != state:
                    yield ServerSentEvent(state := current, event="state", sep="\n")
    except StatusException as error:  # The response has begun, so the client can only ask again.
        logs.event("a stream of events broke off", "warning", run=run_id, status=str(error.status))


def _of_output(event: StoredEvent) -> ServerSentEvent:
    if event.keep is None:
        kind, data = None, {"port": event.port, "value": event.value}
    else:
        kind, data = "reset", {"port": event.port, "keep": event.keep}
    return ServerSentEvent(to_json(data), event=kind, id=str(event.number), sep="\n")
