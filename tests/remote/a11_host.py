"""The toy actions behind A11's own server. It prints its address."""

import asyncio

import a11
from a11.service.serving import websocket

from tests.conformance.toy_actions import build_registry


async def serve():
    options = a11.WebSocketServerOptions()
    options.bind_address, options.port, options.path = "127.0.0.1", 0, "/a11"
    options.http2_options.enable_h2 = options.http2_options.enable_h2c = False
    service = a11.Service(action_registry=build_registry(a11))
    async with a11.serving(service, websocket(options)) as (listener,):
        print(f"ws://127.0.0.1:{listener.port}", flush=True)
        await asyncio.Event().wait()


asyncio.run(serve())
