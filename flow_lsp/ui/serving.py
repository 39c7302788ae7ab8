"""Serving the page of an application until the process is told to stop."""

import asyncio
import os
import signal
import ssl
import sys
import threading
import webbrowser
from collections.abc import Collection, Iterable
from contextlib import nullcontext, suppress

from flow_lsp.base.extras import require_extra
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
        offers = map(FlowEntry.of, dict.fromkeys([*usual, *flows]))
        application = Application(chat, offers, title, suggestions)
        where = host, port, tls, allowed_origins
        with suppress(KeyboardInterrupt):
            asyncio.run(serve_application(application, *where, open_browser=open_browser))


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
    if os.name == "posix" and threading.current_thread() is threading.main_thread():
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopped.set)
    async with listening(application, token, host, port, tls, allowed_origins) as address:
        # A browser keeps what follows `#` to itself. A token that was given is not repeated.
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
