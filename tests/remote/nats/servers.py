"""A real NATS server, and workers in this process or in others."""

import asyncio
import json
import socket
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from subprocess import DEVNULL

from nats import errors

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


def jetstream(folder, settings=""):
    return Nats(folder, f'jetstream {{ store_dir: "{folder}" }}\n{settings}')


class Cluster:
    """Three servers with JetStream, of which `size` are started."""

    def __init__(self, folder, size=3):
        sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(3)]
        routes = [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]
        listed = ", ".join(f'"nats://{route}"' for route in routes)
        self.servers, self._size = {}, size
        for name, route, each in zip("abc", routes, sockets, strict=True):
            each.close()
            (folder / name).mkdir()
            cluster = f'cluster {{ name: test, listen: "{route}", routes: [{listed}] }}'
            self.servers[name] = jetstream(folder / name, f"server_name: {name}\n{cluster}")

    async def __aenter__(self):
        started = list(self.servers.values())[: self._size]
        await asyncio.gather(*(each.start() for each in started))
        self.url = ",".join(each.url for each in started)
        return self

    async def __aexit__(self, *_raised):
        await asyncio.gather(*(each.stop() for each in self.servers.values() if each.port > 0))


async def stream_info(url, name, **query):
    async with broker_at(url, None) as broker, asyncio.timeout(60):
        while True:
            with suppress(errors.Error):
                subject = f"$JS.API.STREAM.INFO.{name}"
                answer = await broker.client.request(subject, json.dumps(query).encode(), 1)
                info = json.loads(answer.data)
                if "error" not in info and info.get("cluster", {"leader": "it"}).get("leader"):
                    return info
            await asyncio.sleep(0.1)
