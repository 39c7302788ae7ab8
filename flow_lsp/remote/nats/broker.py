"""A connection to a NATS server, and the subjects of one group of workers on it."""

import asyncio
import re
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from hashlib import sha256
from random import shuffle
from typing import Any
from urllib.parse import urlsplit

from nats import errors
from nats.aio.client import Client, Srv
from nats.aio.msg import Msg
from nats.protocol.command import pub_cmd

from flow_lsp.base.status import StatusCode, failure, invalid
from flow_lsp.remote import logs
from flow_lsp.remote.nats.credentials import Unusable, credentials_for, tls_for
from flow_lsp.remote.protocol import frames
from flow_lsp.remote.safety import redacted_url

_WORD = re.compile(r"[A-Za-z0-9_-]{1,64}")
_RECONNECT_SECONDS = 0.25
_MIN_PAYLOAD = 4096
_FLUSH_SECONDS = 2
_TURNS_AT_ONCE = 3
_LONGEST_TURN_SECONDS = 60
_TAKES_TURNS = "-turns"
"""Ends the inbox of a side that sends values in turns. An earlier release does not."""


class _Client(Client):
    """nats-py omits `connection_made` after an upgrade to TLS, so asyncio warns at each close."""

    async def _connect_to_server(self, s: Srv) -> None:
        await super()._connect_to_server(s)
        transport: Any = self._transport
        upgrade = transport.connect_tls

        async def connect_tls(*arguments: Any) -> None:
            await upgrade(*arguments)
            secure = transport._io_writer.transport
            secure.get_protocol().connection_made(secure)

        transport.connect_tls = connect_tls

    def write_now(self, *commands: bytes) -> None:
        """Hand what is pending, and then these, to the socket, which a task would do later."""
        pending, self._pending, self._pending_data_size = self._pending, [], 0
        if self._transport and (pending or commands):
            self._transport.writelines([*pending, *commands])


class Broker:
    """The URL's path names the group of workers, so that several groups can share a server."""

    def __init__(self, url: str, ping_seconds: int = 5) -> None:
        self._ping_seconds = ping_seconds
        self._servers = [urlsplit(each.strip()) for each in url.split(",")]
        self.address = redacted_url(self._servers[0].geturl())
        group, *others = {each.path.strip("/") for each in self._servers} - {""} or {""}
        if others:
            raise invalid("the addresses of a cluster name different groups of workers")
        if group and not _WORD.fullmatch(group):
            raise invalid("a group of workers is named with letters, digits, `-` and `_`")
        self.service = f"flow-{group}" if group else "flow"
        self.prefix = f"{self.service}.v{frames.VERSION}"
        self.joined = f"{self.prefix}.joined"
        """The subject on which a new worker announces itself, so that callers discover again."""
        self.client = _Client()
        self.on_loss: list[Callable[[], None]] = []
        self.on_return: list[Callable[[], Awaitable[None]]] = []
        self.gave_up = asyncio.Event()
        self.incoming_turns = asyncio.Semaphore(_TURNS_AT_ONCE)
        self.outgoing_turns = asyncio.Semaphore(_TURNS_AT_ONCE)
        self._is_open = False
        self._last_error: Exception | None = None
        self.denial = ""
        """The server's last permissions violation, worded as the end of an error message."""

    def new_inbox(self) -> str:
        return self.client.new_inbox() + _TAKES_TURNS

    def subject_of(self, action: str) -> str:
        return f"{self.prefix}.call.{word_for(action)}"

    @property
    def piece_bytes(self) -> int:
        """A message is shorter than two pieces, and must fit the server's `max_payload`."""
        return min(frames.PIECE_BYTES, self.client.max_payload // 2 - 512)

    async def open(self, tls: ssl.SSLContext | None) -> None:
        try:
            tls, credentials = tls or tls_for(self._servers), credentials_for(self._servers)
        except Unusable as error:
            raise invalid(str(error)) from None
        # Only with `tls://` does the client refuse a server that offers no TLS.
        hosts = (each.netloc.rpartition("@")[2] for each in self._servers)
        shuffle(urls := [f"{'tls' if tls else 'nats'}://{host}" for host in hosts])
        # The client passes over a server that is down, but not one that is frozen or broken.
        for turn in range(len(urls)):
            try:
                await self._connect(urls[turn:] + urls[:turn], tls, credentials)
                break
            except (errors.Error, OSError, ValueError, ImportError) as error:
                refusal = self._refusal(error)
                await self.close()
                if turn == len(urls) - 1 or isinstance(error, errors.NoServersError):
                    raise refusal from None
                self.client, self.gave_up = _Client(), asyncio.Event()
        # The first attempt fails at once. After that, the client tries for ever.
        again = {"max_reconnect_attempts": -1, "reconnect_time_wait": _RECONNECT_SECONDS}
        self.client.options.update(again, allow_reconnect=True, dont_randomize=False)
        self._is_open = True
        if self.client.max_payload < _MIN_PAYLOAD:
            await self.close()
            message = f"the server's `max_payload` must be at least {_MIN_PAYLOAD:,} bytes"
            raise failure(StatusCode.FAILED_PRECONDITION, message)

    async def _connect(
        self, urls: list[str], tls: ssl.SSLContext | None, credentials: dict[str, Any]
    ) -> None:
        await self.client.connect(
            urls,
            name="flow-lsp",
            dont_randomize=True,
            allow_reconnect=False,
            max_reconnect_attempts=1,
            reconnect_time_wait=0,
            ping_interval=self._ping_seconds,
            max_outstanding_pings=3,
            error_cb=self._note_error,
            disconnected_cb=self._note_loss,
            reconnected_cb=self._note_return,
            closed_cb=self._note_end,
            tls=tls,
            **credentials,
        )

    def _refusal(self, error: Exception) -> Exception:
        cause = self._last_error if isinstance(error, errors.NoServersError) else error
        why = getattr(cause, "strerror", None) or str(cause) or "it did not answer in time"
        if "authorization" in why.lower():
            message = f"{self.address} refused the credentials, or wants some"
            return failure(StatusCode.UNAUTHENTICATED, message)
        return failure(StatusCode.UNAVAILABLE, f"{self.address} cannot be reached: {why}")

    async def _note_error(self, error: Exception) -> None:
        is_new = str(error) != str(self._last_error)
        self._last_error = error
        if "permissions violation" in str(error):
            self.denial = f"; the server reported a {str(error).removeprefix('nats: ')}"
        if is_new and self._is_open:
            logs.event("broker error", error=str(error) or type(error).__name__)

    async def _note_loss(self) -> None:
        for then in self.on_loss:
            then()

    async def _note_return(self) -> None:
        self._last_error, self.denial = None, ""
        logs.event("broker reconnected", broker=self.address)
        for then in self.on_return:
            await then()

    async def _note_end(self) -> None:
        self.gave_up.set()

    async def listen(self, subject: str, take: Callable[[Msg], Awaitable[None]]) -> None:
        """Credit bounds the pending messages, so the client's own limits, which drop, are off."""
        await self.client.subscribe(subject, cb=take, pending_msgs_limit=0, pending_bytes_limit=0)

    async def send(self, subject: str, payload: bytes = b"", reply: str = "") -> bool:
        """False while there is no connection. Nothing is kept to be sent later."""
        if not self.client.is_connected:
            return False
        try:
            await self.client.publish(subject, payload, reply)
        except errors.Error:
            return False
        return True

    def send_now(self, subject: str, payload: bytes, reply: str) -> None:
        self.client.write_now(pub_cmd(subject, reply, payload))

    async def wait_until_sent(self) -> None:
        """Wait until the server has received everything that was sent so far, or is lost."""
        with suppress(errors.Error, OSError):
            if self.client.is_connected:
                self.client.write_now()  # The ping of `flush` would overtake what is pending.
                await self.client.flush(_LONGEST_TURN_SECONDS)

    async def close(self) -> None:
        self._is_open = False
        with suppress(errors.Error, OSError):
            if self.client.is_connected:
                await self.client.flush(_FLUSH_SECONDS)
        with suppress(errors.Error, OSError):
            await asyncio.wait_for(self.client.close(), _FLUSH_SECONDS)


def word_for(action: str) -> str:
    """A name as one token of a subject."""
    return (
        action if _WORD.fullmatch(action) else sha256(action.encode(errors="replace")).hexdigest()
    )


def takes_turns(subject: str) -> bool:
    """Whether the other side of a link, with this subject, gives and takes turns."""
    return subject.rpartition(".")[0].endswith(_TAKES_TURNS)


def is_no_responders(message: Msg) -> bool:
    return bool(message.headers and message.headers.get("Status") == "503")
