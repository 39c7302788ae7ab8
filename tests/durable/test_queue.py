"""`flow run --queue`, `flow worker --store` and `flow runs wait`, on SQLite."""

import json
from pathlib import Path

import pytest

from flow_lsp.flow import Store
from tests.durable.test_commands import BANK, PAYROLL, STAFF, TOKEN, ledger
from tests.remote.hosts import fails, flow_command, server

FILES = ("payroll.flow", "--actions", "bank:registry")
STORE = ("--store", "runs.db")


@pytest.fixture
def flow(root, write):
    write({"bank.py": BANK, "payroll.flow": PAYROLL})

    async def flow(*words, status=0):
        code, output, errors = await flow_command(*words, cwd=root)
        assert code == status, errors
        return output if status == 0 else errors

    return flow


async def test_a_worker_takes_a_queued_run_and_takes_it_again_once_it_is_decided(flow, root):
    queued = await flow("run", *FILES, *STORE, STAFF, TOKEN, "--queue", "--format=json")
    run_id = json.loads(queued)["id"]
    assert ledger(root) == []
    async with server("worker", *FILES, *STORE, TOKEN, cwd=root) as worker:
        assert f"flow runs wait {run_id}" in await flow("runs", "wait", run_id, *STORE, status=75)
        await flow("runs", "deny", run_id, *STORE, "--by", "eve")
        assert "denied by eve" in await flow("runs", "wait", run_id, *STORE, status=1)
        await flow("run", *FILES, *STORE, STAFF, "--queue", "--run-id", run_id)
        assert "2. bonus" in await flow("runs", "wait", run_id, *STORE, status=75)
        worker.terminate()
        assert await worker.wait() == 0
    assert [who for who, _ in ledger(root)] == ["ada", "bob", "cy"]


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (("worker", "payroll.flow"), "needs `--peer` to take calls, or `--store`"),
        (("worker", *STORE), "needs the FILE"),
        (("run", *FILES, STAFF, "--queue", "--budget=0"), "leave out `--budget`"),
        (
            ("runs", "list", "--store", "postgres://ada:hunter2@127.0.0.1/runs"),
            "`nats://HOST:PORT`",
        ),
    ],
)
async def test_what_cannot_work_is_refused(flow, words, advice):
    errors = await flow(*words, status=2)
    assert advice in errors and "hunter2" not in errors


@pytest.mark.parametrize("address", [Path("nats://hunter2@127.0.0.1"), "nats://hunter2?@127.0.0.1"])
def test_a_mangled_address_is_refused_and_not_repeated(address):
    with fails("INVALID_ARGUMENT", "`nats://HOST:PORT`") as caught:
        Store(address)
    assert "hunter2" not in str(caught.value)
