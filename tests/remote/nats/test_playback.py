"""A run on JetStream, opened by `flow replay`."""

import asyncio

from flow_lsp import flow
from flow_lsp.cli.main import main
from tests.durable.harness import Bank
from tests.remote.nats.servers import jetstream

SOURCE = 'flow pair {\n out paid: string\n a = run pay(who: "ada")\n a.result -> paid\n}'


async def test_a_page_is_made_from_a_store_at_an_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pair.flow").write_text(SOURCE)
    async with jetstream(tmp_path) as server:
        bank = Bank(flow.Store(server.url))
        await bank.run(SOURCE)
        await bank.store.close()
        words = ["replay", "--run-id=june", f"--store={server.url}", "pair.flow"]
        assert await asyncio.to_thread(main, words) == 0
    assert "paid ada" in (tmp_path / "june.html").read_text()
    assert bank.started == ["ada"]
