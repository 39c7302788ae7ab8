"""`flow run --run-id` and `flow runs`, as processes that get `kill -9`."""

import json
import subprocess
import sys
import time

import pytest

BANK = """
    import asyncio
    from pathlib import Path

    from flow_lsp import Action, ActionRegistry

    registry = ActionRegistry()


    async def enter(action, who):
        with open("ledger", "a") as ledger:
            ledger.write(f"{who} {action.idempotency_key}\\n")
        while Path(f"hold-{who}").exists():
            await asyncio.sleep(0.02)
        return f"paid {who}"


    @registry.action
    async def pay(who: str, action: Action) -> str:
        return await enter(action, who)


    @registry.action(confirm=True)
    async def wire(who: str, action: Action) -> str:
        return await enter(action, who)
"""
PAYROLL = """
    flow payroll {
      in  staff: string stream required
      out paid:  string stream
      salaries = for who in staff {
        payment = run pay(who: who)
        payment.result -> paid
      }
      bonus = run wire(who: "boss") timeout 72h after salaries
      bonus.result -> paid
    }
"""
TOKEN = "--header=x-bank-token=tok-51f0c2"
RUN = ["run", "payroll.flow", "--actions", "bank:registry", "--run-id", "june", TOKEN]
STAFF = '--input=staff=["ada", "bob", "cy"]'
FLOW = [sys.executable, "-m", "flow_lsp"]


@pytest.fixture
def flow(root, write):
    write({"bank.py": BANK, "payroll.flow": PAYROLL})

    def flow(*words, status=0):
        done = subprocess.run([*FLOW, *words], cwd=root, capture_output=True, text=True, input="")
        assert done.returncode == status, done.stderr
        return done

    return flow


def ledger(root):
    file = root / "ledger"
    return [line.split() for line in file.read_text().splitlines()] if file.exists() else []


def held(root, who, *words):
    """A process that has got as far as this call."""
    (root / f"hold-{who}").touch()
    process = subprocess.Popen([*FLOW, *words], cwd=root, stdin=subprocess.DEVNULL)
    while not (ledger(root) and ledger(root)[-1][0] == who):
        assert process.poll() is None
        time.sleep(0.02)
    return process


def kill(root, who, process):
    process.kill()
    process.wait()
    (root / f"hold-{who}").unlink()


def test_a_credential_from_the_environment_is_asked_for_again(flow, monkeypatch):
    monkeypatch.setenv("BANK", "tok-51f0c2")
    token = ["--header-env", "x-bank-token=BANK"]
    advice = flow(*RUN[:-1], *token, STAFF, status=75).stderr
    assert "`flow runs resume june --header-env x-bank-token=VARIABLE`" in advice
    assert (
        "`x-bank-token` again with `--header-env" in flow("runs", "resume", "june", status=1).stderr
    )
    flow("runs", "resume", "june", *token, status=75)
    monkeypatch.delenv("BANK")
    flow("runs", "resume", "june", TOKEN, status=75)


def test_a_payroll_that_is_killed_twice_pays_everyone_once(flow, root):
    first = held(root, "bob", *RUN, STAFF)
    try:
        assert "another process" in flow(*RUN, STAFF, status=1).stderr
    finally:
        kill(root, "bob", first)
    assert "interrupted" in flow("runs", "list").stdout

    assert "flow runs approve june" in flow(*RUN, STAFF, status=75).stderr
    flow("runs", "approve", "june", "--by", "eve", "--reason", "agreed in May")
    assert "x-bank-token" in flow("runs", "resume", "june", status=1).stderr
    kill(root, "boss", held(root, "boss", "runs", "resume", "june", TOKEN))

    assert "may have had its effect" in flow(*RUN, STAFF, status=75).stderr
    flow("runs", "settle", "june", "--outputs", '{"result": "paid by hand"}')
    paid = {"paid": ["paid ada", "paid bob", "paid cy", "paid by hand"]}
    assert json.loads(flow("runs", "resume", "june", TOKEN, "--format=json").stdout) == paid

    names, keys = zip(*ledger(root), strict=True)
    assert names == ("ada", "bob", "bob", "cy", "boss")
    assert keys[1] == keys[2] and len(set(keys)) == 4
    shown = json.loads(flow("runs", "show", "june", "--format", "json").stdout)
    assert (shown["state"], shown["outputs"]) == ("succeeded", paid)
    assert [each["verdict"] for each in shown["decisions"]] == ["approved", "settled"]
    assert (shown["decisions"][0]["by"], shown["decisions"][0]["reason"]) == (
        "eve",
        "agreed in May",
    )
    for file in filter(lambda path: path.is_file(), root.glob(".flow-lsp/runs.db*")):
        assert b"tok-51f0c2" not in file.read_bytes() and not file.stat().st_mode & 0o077
