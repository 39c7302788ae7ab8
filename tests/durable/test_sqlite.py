import pytest

from flow_lsp.runtime.journal.sqlite import SqliteStorage
from tests.durable.storages import StorageSuite


@pytest.fixture
async def opened(tmp_path):
    storages = []

    def opened():
        storages.append(SqliteStorage(tmp_path / "runs.db"))
        return storages[-1]

    yield opened
    for each in storages:
        await each.close()


class TestSqlite(StorageSuite):
    pass
