"""The commands, with a NATS address that has credentials as their store."""

import asyncio
import json
from subprocess import DEVNULL
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from flow_lsp import flow
from tests.durable.test_commands import BANK, FLOW, PAYROLL, STAFF, ledger
from tests.remote.hosts import TOKEN, environment, fails, flow_command, server, until
from tests.remote.nats.servers import jetstream

SECRET = "s3cret-token"
RUN = ("run", "payroll.flow", "--actions", "bank:registry", "--run-id", "june", STAFF)


@pytest.fixture
async def store(tmp_path_factory, write):
    write({"bank.py": BANK, "payroll.flow": PAYROLL})
    folder = tmp_path_factory.mktemp("nats")
    async with jetstream(folder, f'authorization {{ token: "{SECRET}" }}') as nats:
        yield nats.url.replace("//", f"//{SECRET}@") + "/bank"
    kept = b"".join(file.read_bytes() for file in folder.glob("jetstream/**/*.blk"))
    assert b"payroll" in kept and SECRET.encode() not in kept


async def test_a_killed_run_goes_on_by_the_same_command(store, storages, root):
    async def command(*words, status=0):
        code, output, errors = await flow_command(*words, "--store", store, cwd=root)
        assert code == status and SECRET not in output + errors, errors
        return output + errors

    await storages(store, 3).retention()
    (root / "hold-bob").touch()
    first = await asyncio.create_subprocess_exec(
        *FLOW, *RUN, f"--store={store}", cwd=root, env=environment(), stdin=DEVNULL
    )
    try:
        await until(lambda: len(ledger(root)) == 2, 60)
        assert "another process has" in await command(*RUN, status=1)
    finally:
        first.kill()
        await first.wait()
    (root / "hold-bob").unlink()

    bare = store.replace(f"{SECRET}@", "")
    assert f"`flow runs approve june --store {bare}`" in await command(*RUN, status=75)
    with fails("UNAUTHENTICATED", "wants some"):
        await storages(bare).records()
    await (direct := flow.Store(store)).approve("june")
    await direct.close()
    assert "paid boss" in await command("runs", "resume", "june")
    assert [who for who, _ in ledger(root)] == ["ada", "bob", "bob", "cy", "boss"]
    await command("replay", "--run-id", "june", "-o", "june.html")
    assert "paid boss" in (root / "june.html").read_text()


async def test_a_server_and_a_worker_share_a_store(store, storages, root):
    def post(path, body):
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        request = Request(front.address + path, json.dumps(body).encode(), headers)
        with build_opener(ProxyHandler({})).open(request) as response:
            return json.load(response)

    flags = ("payroll.flow", "--actions", "bank:registry", "--store", store)
    async with server("serve", *flags, "--port", "0", cwd=root) as front:
        run_id = post("/flows/payroll/runs", {"staff": ["ada"]})["id"]
        await until(lambda: "waiting" in str(front.log()), 60)
        assert SECRET not in str(front.log())
    async with server("worker", *flags, "--peer", store, cwd=root) as worker:
        await flow.Store(storages(store)).approve(run_id)
        waited = await flow_command("runs", "wait", run_id, "--store", store, cwd=root)
        assert waited == (0, "paid: paid ada\npaid: paid boss\n", "")
        assert SECRET not in f"{worker.log()} {worker.address}"
