"""Serving the page of an application until the process is told to stop."""

import asyncio
import os
import signal
import ssl
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from contextlib import asynccontextmanager, nullcontext, suppress

from flow_lsp.base.errors import InputError
from flow_lsp.base.extras import require_extra
from flow_lsp.base.status import StatusCode, failure
from flow_lsp.chat import Chat
from flow_lsp.flow import FlowPlan
from flow_lsp.remote.safety import LOOPBACK, TOKEN_VARIABLE, Token, is_loopback
from flow_lsp.ui.application import Application
from flow_lsp.ui.flow_entries import FlowEntry

DEFAULT_PORT = 8750


def serve(
    chat: Chat | None = None,
    flows: Iterable[FlowPlan] = (),
    *,
    title: str = "Flow",
    suggestions: Iterable[str] = (),
    host: str = LOOPBACK,
    port: int = DEFAULT_PORT,
    tls: ssl.SSLContext | None = None,
    allowed_origins: Collection[str] = (),
    open_browser: bool = False,
) -> None:
    """Print the page's address, and serve it until Ctrl-C.

    `chat` keeps the conversations and answers them, and its registry, headers and options hold for
    every run. Each of `flows` gets a form. `suggestions` are messages to start a conversation with.
    """
    with nullcontext(chat) if chat else Chat() as chat:
        usual = [chat.flow] if isinstance(chat.flow, FlowPlan) else []
        entries = map(FlowEntry.of, dict.fromkeys([*usual, *flows]))
        application = Application(chat, entries, title, suggestions)
        where = host, port, tls, allowed_origins
        try:
            with suppress(KeyboardInterrupt):
                asyncio.run(serve_application(application, *where, open_browser=open_browser))
        except InputError as error:
            raise failure(StatusCode.FAILED_PRECONDITION, str(error)) from None


async def serve_application(
    application: Application,
    host: str,
    port: int,
    tls: ssl.SSLContext | None,
    allowed_origins: Collection[str],
    *,
    open_browser: bool,
) -> None:
    require_extra("gateway", "the page", "websockets")
    from flow_lsp.ui.server import listening

    token, stopped = Token(), asyncio.Event()
    server = listening(application, token, host, port, tls, allowed_origins)
    async with _on_sigterm(stopped.set), server as address:
        # A browser never sends a URL's fragment. A token that the user chose is not printed.
        link = f"{address}/#token={token.text}" if token.is_made else f"{address}/"
        print(f"The page is at {link}", flush=True)
        if not token.is_made:
            print(f"It asks for the token in {TOKEN_VARIABLE}.", file=sys.stderr)
        if tls is None and not is_loopback(host):
            print(
                "No TLS: the token and all values cross the network in the clear.", file=sys.stderr
            )
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
        await stopped.wait()


@asynccontextmanager
async def _on_sigterm(stop: Callable[[], None]) -> AsyncIterator[None]:
    """The host's own handler is put back afterwards, which asyncio would not do."""
    if os.name != "posix" or threading.current_thread() is not threading.main_thread():
        yield
        return
    loop, previous = asyncio.get_running_loop(), signal.getsignal(signal.SIGTERM)
    loop.add_signal_handler(signal.SIGTERM, stop)
    try:
        yield
    finally:
        loop.remove_signal_handler(signal.SIGTERM)
        signal.signal(signal.SIGTERM, previous or signal.SIG_DFL)
