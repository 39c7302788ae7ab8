"""`flow debug` and `flow replay` on stored runs. The ledger shows that no handler starts."""

import json
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from flow_lsp.cli.main import main
from tests.debug.client import Client

BANK = """
    import asyncio
    import os
    from collections.abc import AsyncIterator
    from decimal import Decimal
    from pathlib import Path

    from pydantic import BaseModel

    from flow_lsp import ActionRegistry

    registry = ActionRegistry()
    with open("ledger", "a") as ledger:
        print("imported", file=ledger)


    class Person(BaseModel):
        name: str
        salary: Decimal
        note: str | None = None


    registry.register_type(Person, "bank.Person")


    @registry.action
    async def staff(team: str) -> AsyncIterator[Person]:
        for name in team.split():
            yield Person(name=name, salary=Decimal("10.50"))


    @registry.action
    async def pay(person: Person, key: str = "") -> str:
        with open("ledger", "a") as ledger:
            print(person.name, file=ledger)
        await asyncio.sleep({"ada": 0.3, "bob": 0, "cy": 0, "slow": 600}[person.name])
        return f"paid {person.name} {person.salary} {key}"


    @registry.action(confirm=True)
    async def wire(who: str) -> str:
        return f"wired to {who}"
"""
PAYROLL = """
    flow payroll {
      in  team:  string required
      in  bonus: bool
      header "x-bank-token" as token
      header "x-region" as region
      out paid:  string stream
      people = run staff(team: team)
      salaries = for person in people.result {
        payment = run pay(person: person, key: strformat("%s in %s", token, region))
        payment.result
          | map upper(it)
          -> paid
      }
      if bonus {
        boss = run wire(who: "boss") after salaries
        boss.result -> paid
      }
    }
"""
SECRET = "tok-51f0c2"
FLOW = [sys.executable, "-m", "flow_lsp"]
RUN = [
    "run",
    "main.flow",
    "--run-id=june",
    f"--header=x-bank-token={SECRET}",
    "--header=x-region=eu",
]


class Project:
    def __init__(self, root, capsys):
        self.root, self.capsys, self.clients = root, capsys, []

    def flow(self, *words, status=0):
        done = subprocess.run([*FLOW, *words], cwd=self.root, capture_output=True, input=b"")
        assert done.returncode == status, done.stderr

    def edit(self, old, new):
        file = self.root / "main.flow"
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))

    def effects(self):
        with closing(sqlite3.connect(self.root / ".flow-lsp/runs.db")) as store:
            return list(store.iterdump()), (self.root / "ledger").read_text()

    def debug(self, *breakpoints, **arguments):
        self.clients.append(client := Client.start(self.root))
        client.request("initialize", adapterID="flow")
        client.break_at(*breakpoints)
        client.launch(**arguments or {"runId": "june"})
        return client

    def replay(self, *words, status=0):
        """The data of the page, and what the command said."""
        assert main(["replay", "--run-id=june", *words]) == status
        said = self.capsys.readouterr().err
        if status:
            return None, said
        page = (self.root / "june.html").read_text()
        assert SECRET not in page
        return json.loads(re.search(r'application/json"[^>]*>(.*?)</script>', page)[1]), said


@pytest.fixture
def project(root, write, capsys, monkeypatch):
    write({"bank.py": BANK, "main.flow": PAYROLL, "flow.toml": 'actions = ["bank:registry"]'})
    monkeypatch.chdir(root)
    yield (project := Project(root, capsys))
    for client in project.clients:
        client.close()
        client.process.join(60)


def steps(page, name):
    """The start and the end of each step with this name."""
    ends = {each["step"]: each for each in page["records"] if each["type"] == "end"}
    starts = (each for each in page["records"] if each["type"] == "start")
    return [(each, ends.get(each["step"])) for each in starts if each.get("name") == name]


def test_a_run_that_succeeded_is_debugged_and_shown_with_no_effect(project):
    project.edit("upper(it)", "trim(it)")
    project.flow(*RUN, "--input=team=ada bob")
    before = project.effects()

    client = project.debug("| map trim", args=["--run-id", "june"])
    seen = client.at_each_stop(lambda: (client.evaluate("person.salary"), client.evaluate("it")))
    assert [salary for salary, _ in seen] == ['decimal("10.50")'] * 2
    assert "paid bob 10.50 *** in eu" in seen[1][1]
    assert client.status() == 0
    assert "paid: paid ada 10.50 *** in eu\npaid: paid bob" in client.output
    assert "warning" not in client.output

    page, _ = project.replay()
    (ada, paid_ada), (bob, paid_bob) = steps(page, "pay")
    assert paid_ada["t"] - ada["t"] >= 0.3
    assert paid_ada["t"] <= bob["t"] <= paid_bob["t"]
    assert (page["notes"], page["exchange"]["status"]["code"]) == ([], "OK")
    assert project.effects() == before


def test_a_failed_run_stops_at_its_failure_with_the_handlers_traceback(project):
    project.flow(*RUN, "--input=team=bob eve", status=1)
    before = project.effects()
    client = project.debug(program="", runId="june")
    assert client.next_stop()["reason"] == "exception"
    assert client.frames()[0]["line"] == client.line_of("run pay")
    assert client.evaluate("person.name") == '"eve"'
    details = client.request("exceptionInfo", threadId=client.thread)["details"]
    assert details["typeName"] == "KeyError"
    assert re.search(
        r"bank.py\", line \d+, in pay\n.*sleep.*\nKeyError: 'eve'", details["stackTrace"]
    )
    client.go()
    assert client.status() == 1
    page, _ = project.replay()
    [failure] = (each for each in page["records"] if each["type"] == "failure")
    assert failure["at"]["line"] == client.line_of("run pay")
    assert failure["cause"].startswith("KeyError at ")
    assert project.effects() == before


def test_a_waiting_run_ends_where_its_journal_does_even_once_it_is_approved(project):
    project.flow(*RUN, "--input=team=bob", "--input=bonus=true", status=75)
    client = project.debug()
    assert client.status() == 75
    assert "ends here: it waits for a decision on `boss`" in client.output
    page, _ = project.replay()
    assert page["records"][-1]["type"] == "approval_request"
    assert steps(page, "wire")[0][1] is None

    project.flow("runs", "approve", "june")
    before = project.effects()
    client = project.debug(runId="june", noDebug=True)
    assert client.status() == 75
    assert "has not been resumed" in client.output
    assert "wired" not in client.output
    assert project.effects() == before

    project.flow(*RUN, "--input=team=bob", "--input=bonus=true")
    records = project.replay()[0]["records"]
    asked, decided = (each for each in records if each["type"].startswith("approval"))
    assert (asked["arguments"], decided["approved"]) == ('{"who": "boss"}', True)
    assert asked["t"] < decided["t"] < records[-1]["t"]


def test_a_run_that_a_process_has_is_opened_and_then_again_once_that_is_killed(project):
    ledger = project.root / "ledger"
    words = [*FLOW, *RUN, "--input=team=bob slow"]
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        try:
            while not (ledger.exists() and "slow" in ledger.read_text()):
                assert process.poll() is None
                time.sleep(0.02)
            client = project.debug()
            assert client.status() == 75
            assert "PAID BOB" in client.output
        finally:
            process.kill()
    page, said = project.replay()
    assert "it was interrupted, or is still under way" in said
    assert [end and end["code"] for _, end in steps(page, "pay")] == ["OK", None]
    assert ledger.read_text().split() == ["imported", "bob", "slow"]


def test_a_run_that_ran_out_of_time_stops_at_the_step_that_was_under_way(project):
    project.flow(*RUN, "--input=team=slow", "--timeout=1s", status=1)
    client = project.debug()
    assert "longer than its timeout" in client.next_stop()["text"]
    assert client.frames()[0]["line"] == client.line_of("run pay")
    client.go()
    assert client.status() == 1


def test_an_edit_that_matters_is_named_and_one_that_does_not_is_noted(project):
    project.edit(', key: strformat("%s in %s", token, region)', "")
    project.flow(*RUN, "--input=team=bob cy")
    original = (project.root / "main.flow").read_text()
    for old, new, problem in [
        ("team: team", 'team: "ada"', "`people` has ended, and would now get other inputs"),
        ("payment", "transfer", "`payment[0]` has run, and the flow no longer gets to it"),
        ("upper", "lower", "the output `paid` had other values"),
        ("if bonus", "if not bonus", "the run had succeeded, and the flow now waits for more"),
    ]:
        project.edit(old, new)
        said = project.replay(status=1)[1]
        assert f"the flow no longer matches the run `june`: {problem}" in said
        (project.root / "main.flow").write_text(original)
    project.edit("  salaries =", "  # Everyone.\n  salaries =")
    assert project.replay()[0]["notes"] == ["the flow has been edited since it ran"]


SCRIPT = '''
    import asyncio

    from flow_lsp import RunOptions, flow, testing
    from flow_lsp.actions.standard import register_standard_actions

    from bank import registry

    SOURCE = """
    flow ask {
      out answer: string stream
      out seen:   any stream
      settings = run env_get(names: ["STAGE", "BANK_DSN", "UNSET"])
      let found = settings.values
      if found.STAGE == "prod" {
        model = run interact_with_llm(interactions: found.BANK_DSN)
          with "x-a11-allowed-llm-actions": "staff"
        model.text_output -> answer
        people = run staff(team: "cy")
        people.result | map (it as bank.Person).name -> seen
        settings.missing then found.BANK_DSN -> seen
      }
    }
    """
    register_standard_actions(registry, allow_env=["STAGE", "BANK_DSN", "UNSET"])
    script = testing.ToolCall("staff", {"team": "ada"}), "Only Ada."
    testing.ScriptedModel(*script).register(registry)
    options = RunOptions(store=flow.Store("own.db"), run_id="june")
    asyncio.run(flow.register(SOURCE, registry).main.invoke(run_options=options))
'''


def test_a_run_that_python_started_shows_its_model_and_tools(project, write, monkeypatch):
    write({"script.py": SCRIPT})
    monkeypatch.setenv("STAGE", "prod")
    monkeypatch.setenv("BANK_DSN", SECRET)
    subprocess.run([sys.executable, "script.py"], check=True)
    assert "no store at" in project.replay(status=2)[1]
    assert "name the file that has `ask`" in project.replay("--store=own.db", status=2)[1]
    assert "not in this file" in project.replay("--store=own.db", "main.flow", status=2)[1]

    page, _ = project.replay("--store=own.db", "script.py")
    assert page["notes"] == []
    [(model, _)] = steps(page, "interact_with_llm")
    kinds = ("usage", "tool_call", "tool_result")
    told = [each for each in page["records"] if each["type"] in kinds]
    assert [each["type"] for each in told] == [*kinds, "usage"]
    assert {each["step"] for each in told} == {model["step"]}
    assert "ada" in told[1]["arguments"] and "10.5" in told[2]["outputs"]
    seen = json.dumps(page["exchange"]["outputs"])
    assert all(each in seen for each in ("Only Ada.", "UNSET", "***", "cy"))


def test_the_debugger_starts_no_new_durable_run(project):
    client = project.debug(args=["--durable"], inputs={"team": "bob"})
    assert client.status() == 2
    assert "keeps no journal" in client.output
    client = project.debug(args=["--run-id=july"], inputs={"team": "bob"})
    assert client.status() == 2
    assert not (project.root / ".flow-lsp").exists()
    assert not (project.root / "ledger").exists()
