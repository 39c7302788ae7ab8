"""The session of the client for whom an action runs, so that clients share no shells."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import Context, ContextVar, copy_context

current_session: ContextVar[AsyncExitStack | None] = ContextVar("current_session", default=None)
"""The stack identifies the session, and closes what is pushed onto it when the session ends."""


@asynccontextmanager
async def session_context() -> AsyncIterator[Context]:
    """Runs that start in this context belong to one session, which ends with the block."""
    async with AsyncExitStack() as session:
        context = copy_context()
        context.run(current_session.set, session)
        yield context
