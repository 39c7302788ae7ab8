"""Which processes are alive. Each renews one message for all its leases, until it dies."""

import asyncio
import time
from contextlib import suppress
from itertools import count
from secrets import token_hex

import msgspec
from msgspec import Struct
from nats import errors
from nats.aio.msg import Msg

from flow_lsp.remote.nats.store.streams import Stream
from flow_lsp.runtime.api.durable import StoreFailure

_BEATS_PER_LEASE = 8
_TRUSTED_SHARE = 0.75
"""Of a lease's time. The rest allows for clocks that differ between the servers."""
_PING_SECONDS = 1
_SILENCE_SECONDS = 2
_BYTES_PER_NUMBER = 5

_decode_numbers = msgspec.msgpack.Decoder(set[int]).decode


class Claim(Struct, array_like=True, frozen=True):
    """One lease of one process."""

    holder: str
    number: int


class Holders:
    """A beat lists the claims that its process has given up and could not release."""

    def __init__(self, beats: Stream) -> None:
        self._beats, self._broker = beats, beats.server.broker
        self.seconds: float = beats.config["max_age"] / 10**9
        self._id, self._numbers = token_hex(12), count()
        self._open: set[int] = set()
        self._abandoned: list[int] = []
        self._trusted_until = (0.0, 0.0)
        self.lapses = 0
        """How often this process's beat may have expired, so that its runs could be taken."""
        self._beating = asyncio.Lock()
        self._silent: dict[str, float] = {}

    def _subject_of(self, holder: str) -> str:
        return f"{self._broker.service}.store.ping.{holder}"

    # This process

    async def answer_pings(self) -> None:
        async def answer(ping: Msg) -> None:
            await self._broker.send(ping.reply, self._beat_data())

        await self._broker.listen(self._subject_of(self._id), answer)

    async def keep_beating(self) -> None:
        while True:
            await asyncio.sleep(self.seconds / _BEATS_PER_LEASE)
            if self._open or (self._abandoned and self.is_trusted):
                with suppress(StoreFailure):
                    await self._beat()

    @property
    def is_trusted(self) -> bool:
        """Whether the beat is sure to be there. The wall clock also counts a machine's sleep."""
        monotonic, wall = self._trusted_until
        return time.monotonic() < monotonic and time.time() < wall

    async def renew(self) -> None:
        """Afterwards it is trusted, unless the process is frozen again."""
        async with self._beating:
            while not self.is_trusted:
                await self._beat()

    async def _beat(self) -> None:
        seconds = self.seconds * _TRUSTED_SHARE
        until = time.monotonic() + seconds, time.time() + seconds
        await self._beats.add(self._id, self._beat_data())
        self.lapses += not self.is_trusted
        self._trusted_until = max(until, self._trusted_until)

    def _beat_data(self) -> bytes:
        del self._abandoned[: -self._broker.piece_bytes // _BYTES_PER_NUMBER]
        return msgspec.msgpack.encode(self._abandoned)

    def new_claim(self) -> Claim:
        self._open.add(number := next(self._numbers))
        return Claim(self._id, number)

    def end(self, claim: Claim, *, may_be_stored: bool) -> None:
        self._open.discard(claim.number)
        if may_be_stored:
            self._abandoned.append(claim.number)

    # Others

    async def stands(self, claim: Claim | None, seen: dict[str, set[int] | None]) -> bool:
        """`seen` keeps what was found of each holder, for the caller's next question."""
        if claim is None:
            return False
        if claim.holder == self._id:
            return claim.number in self._open
        if claim.holder not in seen:
            beat = await self._beats.last(claim.holder)
            # After an outage every beat has expired, and the living must not lose their runs.
            seen[claim.holder] = _decode_numbers(beat.data) if beat else await self._ping(claim)
        abandoned = seen[claim.holder]
        return abandoned is not None and claim.number not in abandoned

    async def is_defended(self, claim: Claim) -> bool:
        """Whether its process says now that it has it."""
        abandoned = await self._ping(claim)
        return abandoned is not None and claim.number not in abandoned

    async def _ping(self, claim: Claim) -> set[int] | None:
        moment = time.monotonic()
        self._silent = {holder: until for holder, until in self._silent.items() if until > moment}
        if claim.holder not in self._silent:
            try:
                subject = self._subject_of(claim.holder)
                answer = await self._broker.client.request(subject, b"", _PING_SECONDS)
                return _decode_numbers(answer.data)
            except errors.TimeoutError:
                self._silent[claim.holder] = time.monotonic() + _SILENCE_SECONDS
            except (errors.Error, OSError):
                pass
        return None
