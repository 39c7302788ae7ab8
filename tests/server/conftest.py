from contextlib import AsyncExitStack

import pytest_asyncio
from lsprotocol import types as lsp

from tests.server.editor import capable, started, visiting


@pytest_asyncio.fixture(scope="package", loop_scope="session")
async def servers():
    """Gives the server for an encoding, or for `None` one whose editor can do nothing."""
    running = {}
    async with AsyncExitStack() as stack:

        async def server(encoding):
            if encoding not in running:
                capabilities = capable(encoding) if encoding else lsp.ClientCapabilities()
                running[encoding] = await stack.enter_async_context(started(capabilities))
            return running[encoding]

        yield server


@pytest_asyncio.fixture(loop_scope="session", params=["utf-8", "utf-16", "utf-32"])
async def each_editor(request, servers, tmp_path):
    async with visiting(await servers(request.param), tmp_path) as editor:
        assert editor.encoding == request.param
        yield editor


@pytest_asyncio.fixture(loop_scope="session")
async def editor(servers, tmp_path):
    async with visiting(await servers("utf-16"), tmp_path) as editor:
        yield editor


@pytest_asyncio.fixture(loop_scope="session")
async def bare_editor(servers, tmp_path):
    async with visiting(await servers(None), tmp_path) as editor:
        yield editor
