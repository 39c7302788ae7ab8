"""Starting, following, deciding and cancelling runs, also across a restart."""

import asyncio
from contextlib import aclosing
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from uuid import uuid4

import pytest
from pydantic import BaseModel, Field

from flow_lsp import ActionRegistry, flow
from tests.http.bank import Bank
from tests.http.servers import as_, ended, events, reaches, serving, start, until

STAFF = {"staff": ["ada", "bob", "cy"]}
PAID = ["paid ada", "paid bob", "paid cy"]


async def test_a_run_is_made_and_shown(tmp_path):
    async with serving(Bank().flows, tmp_path) as client:
        answer = await client.post("/flows/payroll/runs", json=STAFF)
        run_id = answer.json()["id"]
        assert (answer.status_code, answer.headers["location"]) == (201, f"/api/runs/{run_id}")
        assert await ended(client, run_id) == {
            "id": run_id,
            "flow": "payroll",
            "state": "succeeded",
            "status": {"ok": True, "code": "OK", "number": 0, "message": ""},
            "approvals": [],
            "missing_headers": [],
            "outputs": {"paid": PAID},
        }


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (b"", "`staff`"),
        (b'{"staff": null}', "`staff`"),
        (b'{"staff": [1]}', "`staff`"),
        (b'{"staff": "ada"}', "give a list"),
        (b'{"staff": ["a", null]}', "value 2 is null"),
        (b'{"staff": [], "staf": 1}', "`staf`"),
        (b"[]", "JSON object"),
        (b"{", "not JSON"),
        (b'{"staff": ["\xff"]}', "not JSON"),
        (b'{"staff": ' + b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda each: str(each)[:30],
)
async def test_bad_input_is_422_and_stores_nothing(tmp_path, body, said):
    async with serving(Bank().flows, tmp_path) as client:
        answer = await client.post("/flows/payroll/runs", content=body)
    assert (answer.status_code, answer.json()["code"]) == (422, "INVALID_ARGUMENT")
    assert said in answer.json()["message"]
    assert await flow.Store(tmp_path / "runs.db").runs() == []


async def test_a_key_gives_one_run_to_each_caller_however_many_ask_at_once(tmp_path):
    bank, key = Bank(), {"Idempotency-Key": "june"}
    async with serving(bank.flows, tmp_path) as client:
        ids = await asyncio.gather(*(start(client, "payroll", STAFF, key) for _ in range(6)))
        await ended(client, ids[0])
        assert {*ids, await start(client, "payroll", STAFF, key)} == {ids[0]}
        assert bank.started == STAFF["staff"]
        other = await client.post("/flows/payroll/runs", json={"staff": ["eve"]}, headers=key)
        assert (other.status_code, other.json()["code"]) == (409, "ALREADY_EXISTS")
        assert await start(client, "payroll", STAFF, as_("clerk", **key)) != ids[0]


async def test_a_key_does_not_start_a_failed_run_again_but_the_queue_does(tmp_path):
    bank, key = Bank(broken=["bob"]), {"Idempotency-Key": "june"}
    async with serving(bank.flows, tmp_path) as client:
        run = await ended(client, await start(client, "payroll", STAFF, key))
        assert run["state"] == "failed"
        assert "no answer" in run["status"]["message"] and "hunter2" not in str(run)
        bank.broken.clear()
        again = await client.post("/flows/payroll/runs", json=STAFF, headers=key)
        assert again.json()["state"] == "failed"
        await flow.Store(tmp_path / "runs.db").requeue(run["id"])
        assert (await ended(client, run["id"]))["outputs"] == {"paid": PAID}
    assert bank.started == ["ada", "bob", "bob", "cy"]


async def test_events_go_on_from_an_id_after_a_restart(tmp_path):
    bank = Bank(held=["bob"])
    async with serving(bank.flows, tmp_path) as client:
        run_id = await start(client, "payroll", STAFF)
        async with aclosing(events(client, run_id)) as stream:
            async for kind, last, first in stream:  # noqa: B007
                if kind == "message":
                    break
        await until(lambda: "bob" in bank.started)
    bank = Bank()
    async with serving(bank.flows, tmp_path) as client:
        await until(lambda: "cy" in bank.started)  # No request was needed.
        rest = [each async for each in events(client, run_id, {"Last-Event-ID": last})]
    values = [first, *(data for kind, _, data in rest if kind == "message")]
    assert values == [{"port": "paid", "value": value} for value in PAID]
    assert rest[-1][:2] == ("state", None) and rest[-1][2]["state"] == "succeeded"
    assert bank.started == ["bob", "cy"]


async def test_without_the_lifespan_the_first_request_resumes_runs(tmp_path):
    async with serving((bank := Bank(held=["ada"])).flows, tmp_path) as client:
        run_id = await start(client, "payroll", STAFF)
        await until(lambda: bank.started)
    async with serving((bank := Bank()).flows, tmp_path, with_lifespan=False) as client:
        await client.get("/openapi.json")
        await until(lambda: "cy" in bank.started)
        assert (await ended(client, run_id))["outputs"] == {"paid": PAID}


@pytest.mark.parametrize("approve", [True, False])
async def test_an_approval_is_decided_after_a_restart(tmp_path, approve):
    async with serving(Bank().flows, tmp_path) as client:
        run = await reaches(client, await start(client, "bonus", {"who": "cy"}), "waiting")
    [approval] = run["approvals"]
    assert (approval["number"], approval["arguments"]) == (1, {"who": "paid cy"})
    route, decision = f"/runs/{run['id']}/approvals/", {"approve": approve, "reason": "why not"}
    async with serving((bank := Bank()).flows, tmp_path) as client:
        assert (await client.post(route + "2", json=decision)).status_code == 404
        assert (await client.post(route + "1", json={"approve": "false"})).status_code == 422
        assert (await client.post(route + "1", json=decision)).json()["state"] != "waiting"
        run = await ended(client, run["id"])
        assert (await client.post(route + "1", json={"approve": True})).status_code == 409
    assert bank.started == ["wire paid cy"] * approve
    assert run["status"]["code"] == ("OK" if approve else "PERMISSION_DENIED")
    [stored] = (await flow.Store(tmp_path / "runs.db").get(run["id"])).decisions
    assert (stored.by, stored.reason) == ("ada", "why not")


async def test_a_decision_by_another_process_wakes_the_run_and_its_stream(tmp_path):
    async with serving(Bank().flows, tmp_path) as client:
        run_id, states = await start(client, "bonus", {"who": "cy"}), []
        async for kind, _, data in events(client, run_id):
            if kind == "state":
                states.append(data["state"])
                if data["state"] == "waiting":
                    await flow.Store(tmp_path / "runs.db").approve(run_id)
    assert "waiting" in states and states[-1] == "succeeded"


async def test_cancelling_stops_a_run_for_good(tmp_path):
    async with serving((bank := Bank(held=["bob"])).flows, tmp_path) as client:
        working = await start(client, "payroll", STAFF)
        waiting = await start(client, "bonus", {"who": "eve"})
        done = await start(client, "payroll", {"staff": ["dan"]})
        await reaches(client, waiting, "waiting")
        await ended(client, done)
        for run_id in (working, waiting, waiting):
            assert (await client.delete(f"/runs/{run_id}")).json()["state"] == "cancelled"
        assert (await client.delete(f"/runs/{done}")).status_code == 409
        late = await client.post(f"/runs/{waiting}/approvals/1", json={"approve": True})
        assert late.status_code == 409
    assert "cy" not in bank.started
    assert await flow.Store(tmp_path / "runs.db").storage.queue() == []


async def test_two_servers_on_one_store_run_each_call_once(tmp_path):
    banks, staff = (Bank(), Bank()), [str(number) for number in range(12)]
    store = flow.Store(tmp_path / "runs.db")
    ids = [
        await banks[0].flows["payroll"].submit({"staff": who}, store=store, owner="ada")
        for who in staff
    ]
    async with serving(banks[0].flows, tmp_path) as client, serving(banks[1].flows, tmp_path):
        assert {(await ended(client, each))["state"] for each in ids} == {"succeeded"}
    assert sorted(banks[0].started + banks[1].started) == sorted(staff)


async def test_a_run_that_cannot_start_fails_and_says_why(tmp_path):
    flows = flow.loads("flow f {\n  out o: any\n  step = run absent()\n  step.result -> o\n}")
    async with serving(flows, tmp_path) as client:
        run = await ended(client, await start(client, "f"))
    assert run["state"] == "failed" and "absent" in run["status"]["message"]


class Order(BaseModel):
    price: Decimal
    due: datetime
    note: str | None = None
    id: str = Field(default_factory=lambda: uuid4().hex)


async def test_a_model_as_an_input_keeps_its_values_and_its_key(tmp_path):
    registry = ActionRegistry()
    registry.register_type(Order, "shop.Order")
    source = "flow f {\n  in o: shop.Order required\n  out same: shop.Order\n  o -> same\n}"
    inputs = {"o": {"price": "19.90", "due": "2030-01-31T09:00:00+01:00"}}
    async with serving(flow.register(source, registry), tmp_path) as client:
        run_id = await start(client, "f", inputs, {"Idempotency-Key": "k"})
        assert await start(client, "f", inputs, {"Idempotency-Key": "k"}) == run_id
        assert (await ended(client, run_id))["state"] == "succeeded"
        assert '"price":19.90' in (await client.get(f"/runs/{run_id}")).text


def test_any_output_has_a_json_form():
    values = [Decimal("0.10"), timedelta(minutes=90), datetime(2030, 1, 2, tzinfo=UTC)]
    values += [b"caf\xc3\xa9", b"\xff", float("nan"), "\ud800", {"a": (1, None)}]
    assert flow.to_json(values) == (
        '[0.10,"1h30m","2030-01-02T00:00:00Z","café",{"base64":"/w=="},"nan","\\ud800",'
        '{"a":[1,null]}]'
    )


@pytest.mark.parametrize("is_restarted", [False, True])
async def test_a_run_goes_on_by_itself_when_its_approval_times_out(tmp_path, is_restarted):
    registry = ActionRegistry()

    @registry.action(confirm=True)
    async def wire() -> None: ...

    source = "flow offer { out said: string\nw = try run wire() timeout 1s\nw.status.code -> said }"
    flows = flow.register(source, registry)

    async def said(client):
        return [data["value"] async for _, _, data in events(client, run_id) if "value" in data]

    async with asyncio.timeout(30):
        async with serving(flows, tmp_path) as client:
            run_id = await start(client, "offer")
            await reaches(client, run_id, "waiting", "succeeded")
            if not is_restarted:
                assert await said(client) == ["DEADLINE_EXCEEDED"]
        store = flow.Store(tmp_path / "runs.db")
        async with serving(flows, tmp_path) as client:
            async for _ in store.follow(run_id):  # No request reminds the server of the run.
                pass
            assert await said(client) == ["DEADLINE_EXCEEDED"]
        await store.close()
