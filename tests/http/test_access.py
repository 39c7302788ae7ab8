"""Who may do what, which headers reach a flow, and the limits."""

from contextlib import aclosing

import pytest

from flow_lsp import RunOptions, StatusException, flow, http
from tests.http.bank import Bank
from tests.http.servers import as_, by_name, ended, events, reaches, serving, start, until

YES = {"approve": True}
KEY = "sk-4f9a1c77d2e04b6a"


async def statuses(client, run_id, caller):
    """Of showing, following, approving and cancelling a run."""
    path, headers = f"/runs/{run_id}", as_(caller)
    async with client.stream("GET", f"{path}/events", headers=headers) as following:
        pass
    answers = [
        await client.get(path, headers=headers),
        following,
        await client.post(f"{path}/approvals/1", json=YES, headers=headers),
        await client.delete(path, headers=headers),
    ]
    return [answer.status_code for answer in answers]


async def test_each_permission_stands_by_itself(tmp_path):
    async with serving((bank := Bank()).flows, tmp_path) as client:
        run_id = await start(client, "bonus", {"who": "cy"}, as_("clerk"))
        await reaches(client, run_id, "waiting", headers=as_("clerk"))
        assert await statuses(client, run_id, "stranger") == [401] * 4
        assert await statuses(client, run_id, "ada") == [404] * 4
        assert await statuses(client, run_id, "auditor") == [200, 200, 403, 403]
        route = f"/runs/{run_id}/approvals/1"
        assert (await client.post(route, json=YES, headers=as_("clerk"))).status_code == 403
        assert bank.started == ["cy"]
        assert (await client.post(route, json=YES, headers=as_("boss"))).status_code == 200
        assert (await ended(client, run_id, as_("clerk")))["state"] == "succeeded"
        refused = await client.post("/flows/bonus/runs", json={"who": "x"}, headers=as_("boss"))
        assert refused.status_code == 403
        assert "bonus" not in (await client.get("/openapi.json", headers=as_("boss"))).text
        assert (await client.get("/openapi.json", headers=as_("stranger"))).status_code == 401


async def test_only_the_given_flows_and_their_runs_are_served(tmp_path):
    bank, run_id = Bank(), "a" * 32
    options = RunOptions(store=flow.Store(tmp_path / "runs.db"), run_id=run_id, owner="ada")
    await bank.flows["payroll"].invoke(staff=["eve"], run_options=options)
    async with serving(bank.flows["payroll"], tmp_path) as client:
        for name in ("bonus", "pay"):
            assert (await client.post(f"/flows/{name}/runs", json={"who": "x"})).status_code == 404
        assert await statuses(client, run_id, "boss") == [404] * 4


async def test_a_plain_function_may_authorize_and_a_wrong_answer_lets_nobody_in(tmp_path):
    answers = iter([http.Caller("ada"), True])
    async with serving(Bank().flows, tmp_path, authorize=lambda _: next(answers)) as client:
        assert [(await client.get("/openapi.json")).status_code for _ in "ab"] == [200, 500]


async def test_a_form_of_another_site_is_refused(tmp_path):
    headers = {"Origin": "https://other.example", "Content-Type": "text/plain"}
    async with serving((bank := Bank()).flows, tmp_path) as client:
        answer = await client.post("/flows/greet/runs", content="{}", headers=headers)
    assert (answer.status_code, bank.started) == (415, [])


@pytest.mark.parametrize(
    ("settings", "tenant"),
    [
        ({}, "none"),
        ({"headers": {"x-a11-tenant": "host"}}, "host"),
        ({"headers": {"x-a11-tenant": "host"}, "client_headers": ["X-A11-Tenant"]}, "client"),
        (
            {
                "client_headers": ["x-a11-tenant"],
                "authorize": lambda _: http.Caller("ada", headers={"x-a11-tenant": "caller"}),
            },
            "caller",
        ),
    ],
)
async def test_a_client_sets_only_the_listed_headers(tmp_path, settings, tenant):
    async with serving(Bank().flows, tmp_path, **settings) as client:
        run_id = await start(client, "greet", headers={"x-a11-tenant": "client"})
        assert (await ended(client, run_id))["outputs"] == {"said": f"paid {tenant} with 0"}


async def test_a_clients_credential_is_not_stored_and_is_asked_for_after_a_restart(tmp_path):
    sent = {"x-a11-tenant": "acme", "x-a11-api-key": KEY}
    async with serving((bank := Bank(["acme"])).flows, tmp_path, client_headers=sent) as client:
        run_id = await start(client, "greet", headers=sent)
        await until(lambda: bank.started)
    assert all(KEY.encode() not in f.read_bytes() for f in tmp_path.iterdir() if f.is_file())
    async with serving(Bank().flows, tmp_path, client_headers=sent) as client:
        run = (await client.get(f"/runs/{run_id}")).json()
        assert (run["state"], run["missing_headers"]) == ("waiting", ["x-a11-api-key"])
        run = await ended(client, run_id, {"x-a11-api-key": "sk-new-key", "x-a11-tenant": "other"})
    assert run["outputs"] == {"said": "paid acme with 10"}


def test_a_credential_has_one_source(tmp_path):
    given = {"x-a11-api-key": KEY}
    with pytest.raises(StatusException, match="x-a11-api-key"):
        http.app(
            [], store=flow.Store(tmp_path), authorize=by_name, headers=given, client_headers=given
        )


async def test_a_large_body_is_refused_with_or_without_a_length(tmp_path):
    async def pieces():
        for _ in range(3):
            yield b" " * 50

    limits = http.HttpLimits(max_body_bytes=100)
    async with serving(Bank().flows, tmp_path, limits=limits) as client:
        for content, status in ((b"{}".ljust(100), 201), (b" " * 101, 413), (pieces(), 413)):
            assert (await client.post("/flows/greet/runs", content=content)).status_code == status


async def test_runs_are_limited_for_each_caller_and_for_all(tmp_path):
    async def status(caller, **headers):
        inputs, headers = {"staff": ["bob"]}, as_(caller, **headers)
        return (await client.post("/flows/payroll/runs", json=inputs, headers=headers)).status_code

    limits, key = http.HttpLimits(max_runs=3, max_runs_per_caller=2), {"Idempotency-Key": "k"}
    async with serving((bank := Bank(["bob"])).flows, tmp_path, limits=limits) as client:
        waiting = await start(client, "bonus", {"who": "cy"})
        await reaches(client, waiting, "waiting")
        assert [await status("ada", **key), await status("ada")] == [201, 201]
        assert [await status("ada"), await status("ada", **key)] == [429, 201]
        assert [await status("clerk"), await status("clerk")] == [201, 429]
        await client.post(f"/runs/{waiting}/approvals/1", json=YES)
        bank.gates["bob"].set()
        assert (await ended(client, waiting))["state"] == "succeeded"


async def test_streams_are_limited_and_a_client_that_leaves_frees_its_place(tmp_path):
    async def status():
        async with client.stream("GET", f"/runs/{run_id}/events") as answer:
            return answer.status_code

    async with serving(Bank().flows, tmp_path, limits=http.HttpLimits(max_streams=1)) as client:
        run_id = await start(client, "bonus", {"who": "cy"})
        async with aclosing(events(client, run_id)) as stream:
            await anext(stream)
            assert await status() == 429
        assert 200 in [await status() for _ in range(20)]


async def test_large_outputs_are_only_in_the_events(tmp_path):
    limits = http.HttpLimits(max_outputs_bytes=500)
    async with serving(Bank().flows, tmp_path, limits=limits) as client:
        run_id = await start(client, "payroll", {"staff": ["x" * 400, "y" * 400]})
        assert (await ended(client, run_id))["outputs"] is None
        assert [id async for _, id, _ in events(client, run_id) if id] == ["1", "2"]


async def test_a_broken_store_is_503_without_its_path(tmp_path):
    (tmp_path / "runs.db").write_text("not a database, " * 100)
    async with serving(Bank().flows, tmp_path) as client:
        answer = await client.post("/flows/greet/runs", json={})
    assert answer.status_code == 503 and tmp_path.name not in answer.text
