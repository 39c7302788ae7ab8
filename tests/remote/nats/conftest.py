import asyncio

import pytest

from flow_lsp.remote.nats.store.storage import JetStreamStorage
from tests.remote.nats.servers import Nats


@pytest.fixture
async def nats(tmp_path):
    async with Nats(tmp_path) as server:
        yield server


@pytest.fixture
async def storages():
    """Makes storages, and closes them at the end."""
    made = []

    def storage(url, *lease_seconds):
        made.append(JetStreamStorage(url, *lease_seconds))
        return made[-1]

    yield storage
    await asyncio.gather(*(each.close() for each in made))
