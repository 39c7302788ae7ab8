"""NATS as the transport of a link. Each call has a link of its own, between two inboxes."""

import asyncio
from contextvars import Context
from itertools import count

from nats.aio.msg import Msg

from flow_lsp.remote import logs
from flow_lsp.remote.nats.broker import Broker, is_no_responders
from flow_lsp.remote.protocol.frames import ProtocolError
from flow_lsp.remote.protocol.link import Link

_NUMBER_BYTES = 8
_BROKER_LOST = "the broker was lost"


class NatsTransport:
    """NATS may drop a message silently, so each message starts with a sequence number."""

    def __init__(self, broker: Broker, link: Link, own: str, other: str) -> None:
        self.link = link
        self._broker, self._own, self._other = broker, own, other
        self._sent, self._received = count(), count()
        self.sending = asyncio.create_task(self._send_all(), context=Context())

    async def _send_all(self) -> None:
        try:
            await self.link.send_all(self._send)
        except Exception:
            logs.logger.exception("a call failed")
            self.link.close("an internal error")

    async def _send(self, message: bytes) -> None:
        numbered = next(self._sent).to_bytes(_NUMBER_BYTES) + message
        if not await self._broker.send(self._other, numbered, self._own):
            self.lose_broker()

    def lose_broker(self) -> None:
        self.link.close(_BROKER_LOST, tell=False)

    def take(self, message: Msg) -> None:
        if is_no_responders(message):
            self.link.close("its process has gone", tell=False)
        elif number_of(message) != next(self._received):
            self.link.close("the broker dropped a message")
        else:
            try:
                self.link.receive(memoryview(message.data)[_NUMBER_BYTES:])
            except ProtocolError as error:
                self.link.close(str(error))
            except Exception:
                logs.logger.exception("a call failed")
                self.link.close("an internal error")


def number_of(message: Msg) -> int:
    return int.from_bytes(message.data[:_NUMBER_BYTES]) if message.data else -1
