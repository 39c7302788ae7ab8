"""NATS as the transport of a link. Each call has a link of its own, between two inboxes.

A stream's credit bounds one stream, but all calls share one connection. If each sent as far as its
credit goes, a slow connection would queue beats for too long, and the broker would drop it. So a
link sends values in turns, of which a connection has only a few under way in each direction.
"""

import asyncio
from collections.abc import Callable, Coroutine
from contextvars import Context
from itertools import count
from typing import Any

from nats.aio.msg import Msg

from flow_lsp.remote import logs
from flow_lsp.remote.nats.broker import Broker, is_no_responders, takes_turns
from flow_lsp.remote.protocol.frames import ProtocolError
from flow_lsp.remote.protocol.link import Link

_HEAD_BYTES = 8
_WANT, _GRANT, _USED = 1, 2, 4
"""The flags in a message's first byte: it asks for a turn, gives one, or is one."""
_FREE_BYTES = 4 * 2**10
"""What a link may send before and between its turns, so that a small call needs none."""
_TURN_BYTES = 256 * 2**10
_BROKER_LOST = "the broker was lost"


class NatsTransport:
    """NATS may drop a message silently, so each message starts with a sequence number."""

    def __init__(self, broker: Broker, link: Link, own: str, other: str) -> None:
        self.link = link
        self._broker, self._own, self._other = broker, own, other
        self._sent, self._received = count(), count()
        self._flags = 0
        """The flags of the next message."""
        self._has_asked = False
        self._turn_sent, self._turn_received = asyncio.Event(), asyncio.Event()
        self._turns: dict[int, asyncio.Task[None]] = {}
        """The latest turn in each direction, by the flag that started it."""
        if takes_turns(other):
            link.allowance = _FREE_BYTES
        link.send_now = self._send_now
        self.sending = asyncio.create_task(self._send_all(), context=Context())

    async def _send_all(self) -> None:
        try:
            await self.link.send_all(self._send)
        except Exception:
            logs.logger.exception("a call failed")
            self.link.close("an internal error")
        finally:
            for turn in self._turns.values():
                turn.cancel()

    async def _send(self, message: bytes) -> None:
        flags, self._flags = self._flags, 0
        if flags & _USED:
            self.link.allowance, self._has_asked = _FREE_BYTES, False
            self._turn_sent.set()
        elif self.link.allowance <= 0 and not self._has_asked:
            flags, self._has_asked = flags | _WANT, True
        if not await self._broker.send(self._other, self._head(flags) + message, self._own):
            self.lose_broker()

    def _send_now(self, message: bytes) -> None:
        if self._broker.client.is_connected:
            self._broker.send_now(self._other, self._head(0) + message, self._own)

    def _head(self, flags: int) -> bytes:
        return bytes([flags]) + next(self._sent).to_bytes(_HEAD_BYTES - 1)

    def lose_broker(self) -> None:
        self.link.close(_BROKER_LOST, tell=False)

    def take(self, message: Msg) -> None:
        if is_no_responders(message):
            self.link.close("its process has gone", tell=False)
        elif number_of(message) != next(self._received):
            self.link.close("the broker dropped a message")
        else:
            try:
                self._take_flags(message.data[0])
                self.link.receive(memoryview(message.data)[_HEAD_BYTES:])
            except ProtocolError as error:
                self.link.close(str(error))
            except Exception:
                logs.logger.exception("a call failed")
                self.link.close("an internal error")

    def _take_flags(self, flags: int) -> None:
        if flags & _USED:
            self._turn_received.set()
        if flags & _WANT:
            self._start(_WANT, self._receive_a_turn)
        if flags & _GRANT:
            self._start(_GRANT, self._send_a_turn)

    def _start(self, flag: int, turn: Callable[[], Coroutine[Any, Any, None]]) -> None:
        if earlier := self._turns.get(flag):
            earlier.cancel()  # The other side has gone on, so that turn is over.
        if not self.link.loss:
            self._turns[flag] = asyncio.create_task(turn(), context=Context())

    async def _receive_a_turn(self) -> None:
        async with self._broker.incoming_turns:
            self._turn_received.clear()
            self._flags |= _GRANT
            self.link.send_heartbeat()
            await self._turn_received.wait()

    async def _send_a_turn(self) -> None:
        async with self._broker.outgoing_turns:
            self._turn_sent.clear()
            self._flags |= _USED
            self.link.allowance = _TURN_BYTES
            self.link.send_heartbeat()
            await self._turn_sent.wait()
            await self._broker.wait_until_sent()


def number_of(message: Msg) -> int:
    return int.from_bytes(message.data[1:_HEAD_BYTES]) if message.data else -1
