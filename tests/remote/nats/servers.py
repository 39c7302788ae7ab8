"""A real NATS server, and workers in this process or in others."""

import asyncio
import json
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from subprocess import DEVNULL

from flow_lsp.remote.nats.pool import broker_at
from flow_lsp.remote.nats.worker import Worker
from flow_lsp.remote.protocol.limits import PeerLimits
from tests.remote.hosts import ROOT, TOYS, server, until

PROGRAM = ROOT / ".tools/nats/usr/sbin/nats-server"


class Nats:
    def __init__(self, folder, settings=""):
        assert PROGRAM.exists(), "`make test-nats` fetches the server"
        self._folder, self.port = folder, -1
        (folder / "nats.conf").write_text(settings)

    @property
    def url(self):
        return f"nats://127.0.0.1:{self.port}"

    async def start(self):
        words = ["-a", "127.0.0.1", "-p", self.port, "-c", "nats.conf", "--ports_file_dir", "."]
        self.process = await asyncio.create_subprocess_exec(
            PROGRAM, *map(str, words), cwd=self._folder, stderr=DEVNULL
        )
        ports = self._folder / f"nats-server_{self.process.pid}.ports"
        await until(lambda: ports.exists() and ports.read_text().endswith("}"))
        self.port = int(json.loads(ports.read_text())["nats"][0].rpartition(":")[2])

    async def stop(self):
        with suppress(ProcessLookupError):
            self.process.kill()
        await self.process.wait()

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_raised):
        await self.stop()


@asynccontextmanager
async def worker(url, registry, options=None, *, concurrency=None, asks_callers=False, **limits):
    async with broker_at(url, None) as broker:
        more = {"concurrency": concurrency, "asks_callers": asks_callers}
        made = Worker(broker, registry, options, PeerLimits(**limits), **more)
        async with made.serving():
            yield made


@asynccontextmanager
async def worker_processes(url, count, *flags):
    """By process id."""
    async with AsyncExitStack() as stack:
        starting = (server("worker", *TOYS, "--peer", url, *flags) for _ in range(count))
        started = await asyncio.gather(*map(stack.enter_async_context, starting))
        yield {process.pid: process for process in started}
