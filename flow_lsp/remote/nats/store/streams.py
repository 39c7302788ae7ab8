"""The store's streams, through JetStream's own requests.

Every read goes to a stream's leader, and none to a consumer or a follower. A request is repeated
until it is answered, so each has to be harmless if it arrives twice, or late.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct
from nats import errors

from flow_lsp.base.status import StatusCode
from flow_lsp.remote import logs
from flow_lsp.remote.nats.broker import Broker
from flow_lsp.runtime.api.durable import StoreFailure

VERSION = 1
"""Of the subjects, and of all that their messages hold."""
INDEX_WAIT_SECONDS = 30
"""Longer than an election, and than a move away from a frozen server."""
READS_AT_ONCE = 64
_DESCRIPTION = "Durable runs of flow-lsp, version "
_REPLICAS = 3
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 1.5, 6
_PAUSE_SECONDS = 0.1
_LAG_SECONDS = 3
"""How long a new leader may take to catch up with what the old one had acknowledged."""

# JetStream's `err_code`s.
_NO_MESSAGE, _NO_STREAM, _NAME_IN_USE, _NOT_CLUSTERED = 10037, 10059, 10058, 10074
_NOT_DELETED = (10043, 10057)
_WRONG_SEQUENCE = (10071, 10164)
_NOT_ENABLED = (10039, 10076)
_NO_PEERS = (10005, 10023)
_FULL = (10002, 10023, 10027, 10047, 10077)


class Message(Struct):
    seq: int
    time: datetime
    data: bytes = b""


class _Error(Struct):
    code: int = 0
    err_code: int = 0
    description: str = ""


class _Reply(Struct):
    error: _Error | None = None
    seq: int = 0
    message: Message | None = None
    config: dict[str, Any] = {}


_decode_reply = msgspec.json.Decoder(_Reply).decode


class NotKept(StoreFailure):
    """A message that another one refers to is gone."""


class JetStream:
    def __init__(self, broker: Broker) -> None:
        self.broker = broker

    def failure(self, code: StatusCode, why: str) -> StoreFailure:
        return StoreFailure(code, f"the store {self.broker.address} cannot be used: {why}")

    async def require(self) -> None:
        with suppress(errors.TimeoutError):  # A cluster without a leader is silent.
            try:
                answer = await self.broker.client.request("$JS.API.INFO", b"", _FIRST_WAIT_SECONDS)
                error = _decode_reply(answer.data).error
                if not (error and error.err_code in _NOT_ENABLED):
                    return
            except errors.NoRespondersError:
                pass
            why = "it has no JetStream; start `nats-server` with `-js`, and allow it to the account"
            raise self.failure(StatusCode.FAILED_PRECONDITION, why)

    async def api(self, operation: str, body: object, *expected: int) -> _Reply:
        payload = b"" if body is None else msgspec.json.encode(body)
        return await self.request(f"$JS.API.{operation}", payload, None, *expected)

    async def request(
        self, subject: str, payload: bytes, headers: dict[str, str] | None, *expected: int
    ) -> _Reply:
        """The reply has no error, or one of the `expected` codes."""
        client, wait = self.broker.client, _FIRST_WAIT_SECONDS
        why, left = "", float(INDEX_WAIT_SECONDS)
        while left > 0 and not client.is_closed:
            before = time.monotonic()
            try:
                # The client would keep a request for the next connection, however late that is.
                if not client.is_connected:
                    raise errors.ConnectionReconnectingError
                answer = await client.request(subject, payload, wait, headers=headers)
                reply = _decode_reply(answer.data)
                if (error := reply.error) is None or error.err_code in expected:
                    return reply
                why = error.description
                if error.err_code in _FULL:
                    raise self.failure(StatusCode.RESOURCE_EXHAUSTED, why)
                if error.code != 503:
                    raise self.failure(StatusCode.UNAVAILABLE, why)
            except errors.TimeoutError:
                wait = min(wait * 1.5, _LONGEST_WAIT_SECONDS)
                if self.broker.denial:
                    why = self.broker.denial.removeprefix("; ")
                    raise self.failure(StatusCode.PERMISSION_DENIED, why) from None
            except (errors.Error, OSError, msgspec.DecodeError):
                pass
            await asyncio.sleep(_PAUSE_SECONDS)
            # The time for which this process was frozen does not count against the servers.
            left -= min(time.monotonic() - before, wait + _PAUSE_SECONDS)
        if client.is_closed:
            why = f"the server closed the connection ({client.last_error})"
        silence = f"no answer in {INDEX_WAIT_SECONDS} s; most of a cluster's servers have to be up"
        raise self.failure(StatusCode.UNAVAILABLE, why or silence)

    async def stream(self, purpose: str, **settings: object) -> "Stream":
        """The one that is there, or else a new one with these settings."""
        name = f"{self.broker.service}-{purpose}"
        prefix = f"{self.broker.service}.store.{purpose}"
        reply = await self.api(f"STREAM.INFO.{name}", None, _NO_STREAM)
        description = f"{_DESCRIPTION}{VERSION}"
        wanted = {"name": name, "description": description, "subjects": [f"{prefix}.>"]}
        config = await self._create(wanted | settings) if reply.error else reply.config
        if not (found := config.get("description", "")).startswith(_DESCRIPTION):
            why = f"its stream `{name}` is of another kind; put a group's name after the address"
            raise self.failure(StatusCode.FAILED_PRECONDITION, why)
        if found != description:
            why = f"it has version {found.removeprefix(_DESCRIPTION)}, and this release reads"
            raise self.failure(StatusCode.FAILED_PRECONDITION, f"{why} {VERSION}; upgrade flow-lsp")
        if config["num_replicas"] == _REPLICAS - 1:
            await self._add_replica(config)
        return Stream(self, name, prefix, config)

    async def _create(self, config: Mapping[str, object]) -> dict[str, Any]:
        name, replicas = config["name"], _REPLICAS
        while True:
            wanted = {**config, "storage": "file", "num_replicas": replicas}
            fewer = {_REPLICAS: (_NOT_CLUSTERED, *_NO_PEERS)}.get(replicas, ())
            reply = await self.api(f"STREAM.CREATE.{name}", wanted, _NAME_IN_USE, *fewer)
            if reply.error is None:
                return reply.config
            if reply.error.err_code == _NAME_IN_USE:
                return (await self.api(f"STREAM.INFO.{name}", None)).config
            replicas = 1 if reply.error.err_code == _NOT_CLUSTERED else replicas - 1

    async def _add_replica(self, config: dict[str, Any]) -> None:
        """The stream was made while the cluster had only two servers."""
        wanted = config | {"num_replicas": _REPLICAS}
        if (await self.api(f"STREAM.UPDATE.{config['name']}", wanted, *_NO_PEERS)).error:
            logs.event("the store has two replicas, and needs both servers to be up", "warning")


class Stream:
    """Subjects are given without the stream's prefix."""

    def __init__(self, server: JetStream, name: str, prefix: str, config: dict[str, Any]) -> None:
        self.server, self._name, self._prefix, self.config = server, name, prefix, config

    async def _get(self, **query: object) -> Message | None:
        return (await self.server.api(f"STREAM.MSG.GET.{self._name}", query, _NO_MESSAGE)).message

    async def last(self, subject: str) -> Message | None:
        return await self._get(last_by_subj=f"{self._prefix}.{subject}")

    async def next(self, subject: str, after: int) -> Message | None:
        return await self._get(seq=after + 1, next_by_subj=f"{self._prefix}.{subject}")

    async def walk(self, subject: str, after: int = 0) -> AsyncIterator[Message]:
        while message := await self.next(subject, after):
            after = message.seq
            yield message

    async def known(self, subject: str, after: int) -> Message:
        """As `next`, for a message that is known to have been written."""
        for _ in range(int(_LAG_SECONDS / _PAUSE_SECONDS)):
            if message := await self.next(subject, after):
                return message
            await asyncio.sleep(_PAUSE_SECONDS)
        why = "a part of the run is gone; it may have been deleted just now"
        raise NotKept(StatusCode.DATA_LOSS, f"the store {self.server.broker.address}: {why}")

    async def add(self, subject: str, data: bytes) -> int:
        """Gives the sequence number. If an acknowledgement is lost, it is added twice."""
        return (await self.server.request(f"{self._prefix}.{subject}", data, None)).seq

    async def add_after(self, subject: str, previous: int, data: bytes) -> int | None:
        """Add it once, if `previous` is still the subject's last, or 0 while it has none.

        The data has to be unique: it identifies a write whose acknowledgement was lost.
        """
        headers = {"Nats-Expected-Last-Subject-Sequence": str(previous)}
        whole = f"{self._prefix}.{subject}"
        for _ in range(int(_LAG_SECONDS / _PAUSE_SECONDS)):
            reply = await self.server.request(whole, data, headers, *_WRONG_SEQUENCE)
            if reply.error is None:
                return reply.seq
            if following := await self.next(subject, previous):
                return following.seq if following.data == data else None
            await asyncio.sleep(_PAUSE_SECONDS)  # The leader is behind, or the subject was purged.
        return None

    async def delete(self, seq: int) -> None:
        query = {"seq": seq, "no_erase": True}
        await self.server.api(f"STREAM.MSG.DELETE.{self._name}", query, _NO_MESSAGE, *_NOT_DELETED)

    async def purge(self, subject: str, before: int) -> None:
        query = {"filter": f"{self._prefix}.{subject}", "seq": before}
        await self.server.api(f"STREAM.PURGE.{self._name}", query)
