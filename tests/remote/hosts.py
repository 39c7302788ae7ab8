"""Gateways in this process and in others, and a relay that sees and cuts what crosses."""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryFile

import pytest
import websockets

import flow_lsp
from flow_lsp import StatusException
from flow_lsp.remote.gateway.server import Gateway
from flow_lsp.remote.protocol.frames import Reassembler
from flow_lsp.remote.protocol.limits import PeerLimits
from flow_lsp.remote.safety import Token

ROOT = Path(__file__).parents[2]
TOKEN = "open-sesame"
PEEK = 'flow peek { out o: string\n f = run read_file(path: ".env")\n f.text -> o }'
TOYS = ("--actions", "tests.remote.toys:registry")


@asynccontextmanager
async def gateway(registry, options=None, *, asks_callers=False, upstream=None, **limits):
    more = {"asks_callers": asks_callers, "upstream": upstream}
    host = Gateway(registry, Token(TOKEN), options, PeerLimits(**limits), **more)
    async with host.listening() as host.url:
        yield host


def connect(url, registry=None, **options):
    return flow_lsp.connect(url, registry, token=TOKEN, **options)


@asynccontextmanager
async def session_with(theirs, mine=None, **options):
    async with gateway(theirs, **options) as host, connect(host.url, mine) as session:
        yield session


async def started(session, name, /, headers=(), options=None, **inputs):
    """A list is a stream."""
    action = session.action(name)
    for header, value in dict(headers).items():
        action.set_header(header, value)
    for port in action.schema.inputs:
        given = inputs.get(port, [])
        for value in given if isinstance(given, list) else [given]:
            await action[port].put(value)
        await action[port].close()
    return await action.call(options)


async def called(session, name, /, **arguments):
    action = await (await started(session, name, **arguments)).wait(20)
    return {port: [value async for value in action[port]] for port in action.schema.outputs}


@contextmanager
def fails(code, match=""):
    with pytest.raises(StatusException, match=match or None) as caught:
        yield caught
    assert caught.value.status.code.name == code, caught.value


async def until(condition, seconds=20):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.01)


class Relay:
    """It stands between a client and a gateway."""

    def __init__(self, target):
        self.target = target
        self.up, self.down = [], []
        self.flowing = asyncio.Event()
        self.flowing.set()
        self._sockets = []

    async def _serve(self, near):
        headers = {"Authorization": near.request.headers["Authorization"]}
        async with websockets.connect(self.target, additional_headers=headers, proxy=None) as far:
            self._sockets += [near, far]
            await asyncio.gather(self._copy(near, far, self.up), self._copy(far, near, self.down))

    async def _copy(self, source, sink, kept):
        with suppress(websockets.ConnectionClosed):
            async for message in source:
                await self.flowing.wait()
                kept.append(message)
                await sink.send(message)
        await sink.close()

    def cut(self):
        for socket in self._sockets:
            socket.transport.abort()

    def frames(self, messages):
        reassembler = Reassembler()
        return [frame for message in messages for frame in reassembler.frames_in(message)]

    @property
    def everything(self):
        return b"".join(self.up + self.down)


@asynccontextmanager
async def relay_to(target):
    relay = Relay(target)
    async with websockets.serve(relay._serve, "127.0.0.1", 0, compression=None) as server:
        relay.url = f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        try:
            yield relay
        finally:
            relay.flowing.set()
            relay.cut()


def environment(**more):
    return {**os.environ, "FLOW_TOKEN": TOKEN, "PYTHONPATH": str(ROOT), **more}


@asynccontextmanager
async def server(*arguments, cwd=ROOT, **variables):
    """A `flow gateway` or `flow worker`, once it has printed its `address`."""
    with TemporaryFile() as errors:
        command = [sys.executable, "-m", "flow_lsp", *map(str, arguments)]
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=errors, cwd=cwd, env=environment(**variables)
        )

        def written():
            return os.pread(errors.fileno(), 2**26, 0).decode()

        try:
            line = await asyncio.wait_for(process.stdout.readline(), 90)
            assert line, written()
            process.address = line.decode().split()[-1]
            process.log = lambda: list(map(json.loads, written().splitlines()))
            yield process
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()


async def flow_command(*arguments, cwd=ROOT, **variables):
    """Its exit status, and what it printed on each stream."""
    command = [sys.executable, "-m", "flow_lsp", *map(str, arguments)]
    process = await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=cwd, env=environment(**variables)
    )
    printed = await asyncio.wait_for(process.communicate(), 90)
    return process.returncode, *(each.decode() for each in printed)
