import pytest

from tests.remote.nats.servers import Nats


@pytest.fixture
async def nats(tmp_path):
    async with Nats(tmp_path) as server:
        yield server
