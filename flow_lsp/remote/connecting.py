"""`connect`, which finds out from an address what kind of peer is there."""

import ssl
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import urlsplit

from flow_lsp.base.extras import require_extra
from flow_lsp.base.status import invalid
from flow_lsp.remote.client.session import Session
from flow_lsp.remote.protocol.frames import BEAT_SECONDS
from flow_lsp.remote.protocol.limits import PeerLimits
from flow_lsp.remote.safety import token_in_environment
from flow_lsp.runtime.api.actions import ActionRegistry, own_registry

NATS_SCHEMES = ("nats", "tls")


@asynccontextmanager
async def connect(
    url: str,
    registry: ActionRegistry | None = None,
    *,
    token: str | None = None,
    tls: ssl.SSLContext | None = None,
    silence_seconds: float = PeerLimits().silence_seconds,
) -> AsyncIterator[Session]:
    """A session with the gateway at `ws://` or `wss://`, or the workers at `nats://` or `tls://`.

    A gateway may call the actions that `registry` has now. `token` is by default `FLOW_TOKEN`.
    Leaving the block cancels the calls that still run.
    """
    if not silence_seconds >= 2 * BEAT_SECONDS:
        raise invalid(f"`silence_seconds` must be at least {2 * BEAT_SECONDS:g}")
    offered = ActionRegistry() if registry is None else own_registry(registry)
    limits = PeerLimits(silence_seconds=silence_seconds)
    async with AsyncExitStack() as stack:
        if scheme_of(url) in NATS_SCHEMES:
            require_extra("nats", "reaching workers", "nats")
            from flow_lsp.remote.nats.pool import broker_at, pool_on

            broker = await stack.enter_async_context(broker_at(url, tls))
            yield await stack.enter_async_context(pool_on(broker, offered, limits))
            return
        require_extra("gateway", "reaching a gateway", "websockets")
        from flow_lsp.remote.client.websocket import IsA11, session_at

        shown = token_in_environment() if token is None else token
        if not (shown.isascii() and shown.isprintable()):
            raise invalid("a token travels in a header, so it must be printable ASCII")
        session: Session
        try:
            session = await stack.enter_async_context(session_at(url, offered, shown, tls, limits))
        except IsA11 as found:
            require_extra("a11", "reaching a gateway that is not ours, such as A11's,", "a11")
            from flow_lsp.remote.client.a11_gateway import a11_session_at

            session = await stack.enter_async_context(a11_session_at(found.url, offered, limits))
        yield session


def is_nats(url: str) -> bool:
    """After a `?` or `#` in a credential, its start would pass for the host."""
    is_whole = not {"?", "#"} & set(url.rpartition("@")[0])
    return is_whole and all(_scheme_of_one(each.strip()) in NATS_SCHEMES for each in url.split(","))


def scheme_of(url: str) -> str:
    """A bad address is not repeated, since it may hold a credential."""
    first, *others = (_scheme_of_one(each.strip()) for each in url.split(","))
    if first in NATS_SCHEMES:
        if all(each in NATS_SCHEMES for each in others):
            return first
    elif (scheme := _scheme_of_one(url)) in ("ws", "wss"):
        return scheme
    raise invalid("a peer's address is written as `ws://HOST:PORT` or `nats://HOST:PORT`")


def _scheme_of_one(url: str) -> str:
    """Empty if the host or the port cannot be one."""
    try:
        parts = urlsplit(url)
        return parts.scheme if (parts.hostname or "").encode("idna") and parts.port != 0 else ""
    except ValueError:
        return ""
