import asyncio
import json
import ssl
from collections import Counter
from contextlib import nullcontext

import pytest
import trustme

import flow_lsp
from flow_lsp import Action, ActionRegistry, RunOptions, flow
from flow_lsp.remote.nats import pool
from tests.conformance.test_check import cases
from tests.conformance.toy_actions import build_registry
from tests.remote import toys
from tests.remote.forwarding import check_with, forwarders
from tests.remote.hosts import (
    PEEK,
    called,
    connect,
    fails,
    flow_command,
    gateway,
    server,
    started,
    until,
)
from tests.remote.nats.servers import Nats, worker


def named(name, action="who"):
    registry = ActionRegistry()

    @registry.action(name=action)
    async def who(seconds: float = 0) -> str:
        await asyncio.sleep(seconds)
        return name

    return registry


async def test_the_cases_of_the_runtime_with_each_action_behind_a_worker(nats, subtests):
    async with connect(nats.url) as session:
        for case in cases("run"):
            with subtests.test(case.id):
                async with worker(nats.url, build_registry(flow_lsp)):
                    await check_with(case.values[0], forwarders(session))


async def test_calls_spread_evenly(nats):
    async with (
        worker(nats.url, named("a")),
        worker(nats.url, named("b")),
        connect(nats.url) as session,
    ):
        answers = await asyncio.gather(*(called(session, "who", seconds=1) for _ in range(100)))
    shares = Counter(answer["result"][0] for answer in answers)
    assert shares.keys() == {"a", "b"} and min(shares.values()) >= 35


async def test_calls_beyond_the_concurrency_wait_and_beyond_the_limit_are_refused(nats):
    theirs = toys.build()
    async with worker(nats.url, theirs, concurrency=1, max_runs=2), connect(nats.url) as session:
        first = await started(session, "tick")
        await first["numbers"].next()
        second = await started(session, "tick")
        await asyncio.sleep(0.2)
        with fails("RESOURCE_EXHAUSTED", "max_runs"):
            await called(session, "double", n=1)
        assert theirs.seen["started"] == 1
        first.cancel()
        assert (await second["numbers"].next(timeout=20))[1] == 0


async def test_large_values_and_many_schemas_fit_a_small_payload(tmp_path):
    theirs = toys.build()
    for number in range(60):
        theirs.update(named("x", f"app.action {number} é"))
    values = [bytes(range(256)) * 10_000, *range(3000), "é" * 100_000]
    async with Nats(tmp_path, "max_payload: 8192") as nats, worker(nats.url, theirs):
        async with connect(nats.url) as session:
            assert (await session.list_actions()).keys() == set(theirs.list_registered_actions())
            assert (await called(session, "echo", values=values))["same"] == values
            assert await called(session, "app.action 7 é") == {"result": ["x"]}


async def test_a_stalled_reader_holds_back_its_writer(nats):
    async with worker(nats.url, theirs := toys.build()), connect(nats.url) as session:
        action = await started(session, "side_by_side")
        await action["heavy"].next()
        for number in range(2000):
            assert await action["light"].next() == number
        assert theirs.seen["heavy"] * 2**16 < 8 * 2**20


async def test_nodes_and_approvals_cross_a_gateway_to_a_worker(nats):
    asked = []
    options = RunOptions(approver=lambda request: asked.append(request.name) or True)
    async with worker(nats.url, toys.build(), asks_callers=True), connect(nats.url) as workers:
        async with gateway(ActionRegistry(), upstream=workers, asks_callers=True) as host:
            async with connect(host.url, named("the client", "double")) as session:
                await session.node_map.get("diary").put(0)
                assert await called(session, "append_to", node="diary", values=[1]) == {
                    "found": [[0, 1]]
                }
                assert await called(session, "pay", amount=1, options=options) == {
                    "result": ["paid 1"]
                }
                source = "flow f { out n: integer\n s = call double(n: 2)\n s.result -> n }"
                assert await session.run(source) == {"n": 4}
    assert asked == ["pay"]


async def test_a_worker_that_comes_later_is_found_and_groups_stay_apart(nats, monkeypatch):
    monkeypatch.setattr(pool, "_NOBODY_SECONDS", 0)
    async with (
        connect(f"{nats.url}/red") as workers,
        gateway(ActionRegistry(), upstream=workers) as host,
    ):
        async with connect(host.url) as session, worker(f"{nats.url}/blue", named("blue")):
            with fails("UNAVAILABLE"):
                await Action(toys.schema("who"), session=workers).call().wait()
            async with worker(f"{nats.url}/red", named("red")):
                await until(lambda: session.describe("who"))
                assert await called(session, "who") == {"result": ["red"]}
                with fails("NOT_FOUND"):
                    await Action(toys.schema("what"), session=workers).call().wait()


async def test_the_commands(nats, tmp_path):
    source = "flow f { out name: string\n s = call who()\n s.result -> name }"
    (file := tmp_path / "f.flow").write_text(source)
    async with worker(nats.url, named("a")):
        assert await flow_command("run", file, "--peer", nats.url) == (0, "name: a\n", "")
        listed = json.loads((await flow_command("catalogue", "--peer", nats.url))[1])
        assert [each["name"] for each in listed["actions"]] == ["who"]


@pytest.mark.parametrize(
    ("settings", "in_address", "variables"),
    [
        ('user: me, password: "p@ss"', "me:p%40ss@", {"NATS_USER": "me", "NATS_PASSWORD": "p@ss"}),
        ("token: sesame", "sesame@", {"NATS_TOKEN": "sesame"}),
    ],
)
async def test_credentials(tmp_path, monkeypatch, settings, in_address, variables):
    async with Nats(tmp_path, f"authorization {{ {settings} }}") as nats:
        with fails("UNAUTHENTICATED") as caught:
            async with connect(nats.url.replace("//", "//me:wrong@")):
                pass
        assert "wrong" not in str(caught.value)
        async with worker(nats.url.replace("//", f"//{in_address}"), named("a")):
            for name, value in variables.items():
                monkeypatch.setenv(name, value)
            async with connect(nats.url) as session:
                assert await called(session, "who") == {"result": ["a"]}


async def test_an_nkey(tmp_path, monkeypatch):
    import nkeys

    seed = nkeys.encode_seed(bytes(range(32)), nkeys.PREFIX_BYTE_USER)
    (tmp_path / "seed").write_bytes(seed)
    public = nkeys.from_seed(bytearray(seed)).public_key.decode()
    monkeypatch.setenv("NATS_NKEY", str(tmp_path / "seed"))
    async with Nats(tmp_path, f"authorization {{ users: [{{nkey: {public}}}] }}") as nats:
        async with worker(nats.url, named("a")), connect(nats.url) as session:
            assert await called(session, "who") == {"result": ["a"]}


async def test_tls_in_both_directions(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "own.pem"
    )
    settings = "tls { cert_file: own.pem, key_file: own.pem, ca_file: ca.pem, verify: true }"
    async with Nats(tmp_path, settings) as nats:
        url = nats.url.replace("nats:", "tls:")
        with fails("UNAVAILABLE", "certificate"):
            async with connect(url):
                pass
        monkeypatch.setenv("NATS_CA", str(tmp_path / "ca.pem"))
        monkeypatch.setenv("NATS_CERT", str(tmp_path / "own.pem"))
        async with worker(url, named("a")), connect(url) as session:
            assert await called(session, "who") == {"result": ["a"]}


async def test_tls_that_is_asked_for_is_not_dropped(nats):
    for url, tls in (
        (nats.url.replace("nats:", "tls:"), None),
        (nats.url, ssl.create_default_context()),
    ):
        with fails("UNAVAILABLE", "secure"):
            async with connect(url, tls=tls):
                pass


async def test_with_no_worker_at_all_a_call_is_unavailable(nats, monkeypatch):
    monkeypatch.setattr(pool, "_NOBODY_SECONDS", 0)
    source = "flow f { out code: string\n s = try call who()\n (status s).code -> code }"
    async with connect(nats.url, named("here")) as knowing, connect(nats.url) as unknowing:
        run = flow.loads(source).main.invoke
        assert await run(run_options=RunOptions(peer=knowing)) == {"code": "UNAVAILABLE"}
        with fails("UNAVAILABLE", "no worker"):
            await run(run_options=RunOptions(peer=unknowing))


@pytest.mark.parametrize("flags", [[], ["--root", "."]])
async def test_a_worker_has_file_actions_only_with_a_root(nats, tmp_path, flags):
    (tmp_path / ".env").write_text("private")
    (tmp_path / "peek.flow").write_text(PEEK)
    async with (
        server("worker", "peek.flow", "--peer", nats.url, *flags, cwd=tmp_path),
        connect(nats.url) as session,
    ):
        assert ("read_file" in await session.list_actions()) is bool(flags)
        with nullcontext() if flags else fails("NOT_FOUND", "--root"):
            assert await called(session, "peek") == {"o": ["private"]}
