"""The application under a real uvicorn, mounted in FastAPI, and what its tests ask of it."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager, nullcontext

import httpx
import uvicorn
from fastapi import FastAPI

from flow_lsp import flow, http

CALLERS = {
    "ada": http.Caller("ada", may_approve=True),
    "clerk": http.Caller("clerk"),
    "boss": http.Caller("boss", flows=[], may_approve=True, may_see_all=True),
    "auditor": http.Caller("auditor", flows=[], may_see_all=True),
}


async def by_name(request):
    return CALLERS.get(request.headers.get("authorization", "").removeprefix("Bearer "))


def as_(name, **headers):
    return {"Authorization": f"Bearer {name}", **headers}


@asynccontextmanager
async def serving(flows, folder, *, authorize=by_name, with_lifespan=True, **settings):
    """Gives a client that is `ada`. Leaving stops the runs, as the end of a process does."""
    store = flow.Store(folder / "runs.db")
    served = http.app(flows, store=store, authorize=authorize, **settings)
    parent = FastAPI(lifespan=served.lifespan if with_lifespan else None)
    parent.mount("/api", served)
    config = uvicorn.Config(parent, log_config=None, ws="none", timeout_graceful_shutdown=1)
    server, bound = uvicorn.Server(config), socket.create_server(("127.0.0.1", 0))
    server.capture_signals = nullcontext
    task = asyncio.create_task(server.serve([bound]))
    address = f"http://127.0.0.1:{bound.getsockname()[1]}/api"
    try:
        async with httpx.AsyncClient(
            base_url=address, headers=as_("ada"), timeout=30, trust_env=False
        ) as client:
            yield client
    finally:
        server.should_exit = True
        await task
        async with served.lifespan():
            await asyncio.sleep(0)
        await store.close()


async def start(client, name, inputs=None, headers=None):
    answer = await client.post(f"/flows/{name}/runs", json=inputs or {}, headers=headers)
    assert answer.status_code == 201, answer.text
    return answer.json()["id"]


async def events(client, run_id, headers=None):
    """The type, id and data of each event."""
    async with client.stream("GET", f"/runs/{run_id}/events", headers=headers) as answer:
        assert answer.headers["content-type"].startswith("text/event-stream")
        fields = {}
        async for line in answer.aiter_lines():
            name, _, value = line.partition(": ")
            fields[name] = value
            if not line and "data" in fields:
                yield fields.get("event", "message"), fields.get("id"), json.loads(fields["data"])
                fields = {}


async def reaches(client, run_id, *states, headers=None):
    async with asyncio.timeout(30):
        while True:
            run = (await client.get(f"/runs/{run_id}", headers=headers)).json()
            if run["state"] in states:
                return run
            await asyncio.sleep(0.01)


async def ended(client, run_id, headers=None):
    return await reaches(client, run_id, "succeeded", "failed", "cancelled", headers=headers)


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)
