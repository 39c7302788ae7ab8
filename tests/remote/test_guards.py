"""Who gets a session, what a session may use, and what a bad frame costs."""

import asyncio
import ssl
from contextlib import asynccontextmanager

import httpx
import msgspec
import pytest
import trustme
import websockets

import flow_lsp
from flow_lsp import ActionRegistry, RunOptions, flow, llm
from flow_lsp.remote.connecting import scheme_of
from flow_lsp.remote.gateway.server import Gateway
from flow_lsp.remote.protocol import frames
from flow_lsp.remote.safety import Token
from tests.remote import toys
from tests.remote.hosts import TOKEN, called, connect, fails, gateway, session_with, started, until

HELLO = {"type": "hello", "version": 1}
ECHO = {"type": "start", "call": 1, "name": "echo", "inputs": {"values": 3}}


@pytest.fixture
async def host():
    async with gateway(toys.build()) as host:
        yield host


def packed(*sent):
    return msgspec.msgpack.encode(sent)


def data(payload, **more):
    return {"type": "data", "stream": 3, "data": payload, **more}


@asynccontextmanager
async def raw(url, **options):
    async with websockets.connect(f"{url}/?token={TOKEN}", proxy=None, **options) as socket:
        await socket.recv()
        yield socket


async def test_a_session_needs_the_token(host, monkeypatch):
    monkeypatch.delenv("FLOW_TOKEN", raising=False)
    for token in (None, "wrong"):
        with fails("UNAUTHENTICATED", "FLOW_TOKEN"):
            async with flow_lsp.connect(host.url, token=token):
                pass
    monkeypatch.setenv("FLOW_TOKEN", TOKEN)
    async with flow_lsp.connect(host.url) as session:
        assert await called(session, "double", n=1) == {"result": [2]}


async def test_a_foreign_page_is_refused_even_with_the_token(host):
    with pytest.raises(websockets.InvalidStatus, match="403"):
        async with raw(host.url, origin="https://elsewhere.example"):
            pass
    async with raw(host.url, origin=host.url.replace("ws:", "http:")):
        assert len(host.links) == 1


async def test_the_health_route_needs_no_token(host):
    async with httpx.AsyncClient(trust_env=False) as client, connect(host.url) as session:
        await (await started(session, "tick"))["numbers"].next()
        answer = await client.get(host.url.replace("ws:", "http:") + "/health")
    assert answer.json() == {"status": "ok", "sessions": 1, "runs": 1}


async def test_tls():
    authority, serving = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(serving)
    authority.configure_trust(trusting := ssl.create_default_context())
    async with Gateway(toys.build(), Token(TOKEN)).listening(tls=serving) as url:
        async with connect(url, tls=trusting) as session:
            assert await called(session, "double", n=1) == {"result": [2]}
        with fails("UNAVAILABLE", "certificate"):
            async with connect(url):
                pass


async def test_tls_that_a_gateway_lacks_is_named(host):
    with fails("UNAVAILABLE", "TLS"):
        async with connect(host.url.replace("ws:", "wss:")):
            pass


async def test_a_bad_address_is_not_repeated():
    for url in ("http://me:secret@127.0.0.1", "ws://", "ws://me:secret@127.0.0.1:x", "secret"):
        with fails("INVALID_ARGUMENT") as caught:
            async with connect(url):
                pass
        assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "url",
    [
        "ws://a:1,ws://b:1",
        "ws://a..b:1",
        "nats://a:1,",
        "nats://a:1,b:1",
        "nats://a:1,ws://b:1",
        "nats://a:1,nats://[::1",
    ],
)
def test_all_of_an_address_is_checked(url):
    with fails("INVALID_ARGUMENT", "is written as"):
        scheme_of(url)


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (b"\xc1", "malformed"),
        ("text", "binary"),
        (b"\x91" * 100_000, "malformed"),
        (packed({"type": "dance"}), "malformed"),
        (packed(ECHO), "hello"),
        (packed(HELLO | {"version": 2}), "version 2"),
        (packed(HELLO | {"catalogue": b"{"}), "catalogue"),
        (packed(HELLO, ECHO | {"call": 2}), "number"),
        (packed(HELLO, ECHO, ECHO), "number"),
        (packed(HELLO, ECHO, data(b"\xc1")), "malformed values"),
        (packed(HELLO, ECHO, data(b"\x91\xd4\x63\0")), "extension"),
        (packed(HELLO, ECHO, data(b"\x91", more=True), {"type": "end", "stream": 3}), "middle"),
        (packed(HELLO, ECHO, {"type": "done", "call": 1}), "direction"),
        (bytes(frames.MAX_MESSAGE_BYTES + 1), "exceeds limit"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
async def test_a_malformed_frame_ends_that_session_only(host, message, reason):
    async with connect(host.url) as session, raw(host.url) as socket:
        ticking = await started(session, "tick")
        await socket.send(message)
        await asyncio.wait_for(socket.wait_closed(), 20)
        assert reason in socket.close_reason and socket.close_code in (1002, 1009)
        assert [(await ticking["numbers"].next())[1] for _ in range(5)] == [0, 1, 2, 3, 4]


async def test_a_sender_that_ignores_its_credit_is_cut_off():
    theirs = ActionRegistry()

    async def stall(action):
        await action["values"].next()
        await asyncio.sleep(60)

    theirs.register("echo", toys.schema("echo", ["values"]), stall)
    async with gateway(theirs) as host, raw(host.url) as socket:
        await socket.send(packed(HELLO, ECHO))
        with pytest.raises(websockets.ConnectionClosed, match="credit"):
            for _ in range(200):
                await socket.send(packed(data(packed(bytes(2**18)))))
                await asyncio.sleep(0.001)


async def test_the_limits_of_sessions_runs_and_idle_time():
    async with gateway(toys.build(), max_sessions=1, max_runs=2, idle_seconds=0.3) as host:
        async with connect(host.url) as session:
            running = [await started(session, "tick") for _ in range(2)]
            with fails("RESOURCE_EXHAUSTED", "max_runs"):
                await called(session, "double", n=1)
            with fails("RESOURCE_EXHAUSTED", "max_sessions"):
                async with connect(host.url):
                    pass
            await asyncio.sleep(0.6)
            for action in running:
                assert not action.is_done()
                action.cancel()
                with fails("CANCELLED"):
                    await action.wait()
            assert await called(session, "double", n=1) == {"result": [2]}
            await until(lambda: not host.links)
            with fails("UNAVAILABLE", "idle"):
                await called(session, "double", n=1)
        async with connect(host.url) as session:
            assert await called(session, "double", n=1) == {"result": [2]}


async def test_the_limit_of_streams():
    source = (
        "flow f { in ids: string stream\n for id in ids parallel 50 { n = node(id)\n n -> _ } }"
    )
    async with session_with(toys.build(), max_streams=20) as session:
        ids = [session.node_map.get(f"n{number}").id for number in range(50)]
        with fails("RESOURCE_EXHAUSTED", "max_streams"):
            await session.run(source, ids=ids, timeout=20)


async def test_a_gateway_cannot_start_an_action_of_an_idle_client(host):
    mine = toys.build()
    async with connect(host.url, mine) as session:
        await called(session, "double", n=1)
        (link,) = host.links
        link.post(frames.Start(link.new_number(), "tick"))
        await called(session, "double", n=1)
    assert not mine.seen["started"]


async def test_the_hosts_key_never_goes_to_an_address_that_a_client_chose(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-hosts-key")
    requests = []

    async def refuse(reader, writer):
        requests.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(b"HTTP/1.1 400 Bad Request\r\ncontent-length: 0\r\n\r\n")
        writer.close()

    theirs = ActionRegistry()
    theirs.register("interact_with_llm", llm.INTERACT_WITH_LLM_SCHEMA, llm.interact_with_llm)
    async with (
        await asyncio.start_server(refuse, "127.0.0.1", 0) as mock,
        session_with(theirs) as session,
    ):
        url = f"http://127.0.0.1:{mock.sockets[0].getsockname()[1]}/v1"
        chosen = {"provider": "openai", "model": "any", "base-url": url}
        headers = {f"x-a11-llm-{name}": value for name, value in chosen.items()}
        asked = await started(
            session, "interact_with_llm", headers=headers, interactions={"content": "hi"}
        )
        with pytest.raises(flow_lsp.StatusException):
            await asked.wait()
    assert requests and not any(b"the-hosts-key" in request for request in requests)


class Approver:
    def __init__(self, answer=True):
        self.answer, self.asked = answer, []

    def __call__(self, request):
        self.asked.append((request.name, request.arguments))
        return self.answer


PAYS = "flow f { out receipt: string\n step = call pay(amount: 5)\n step.result -> receipt }"
ONCE = [("pay", {"amount": 5})]


def paying(session, approver):
    return flow.loads(PAYS).main.invoke(run_options=RunOptions(peer=session, approver=approver))


async def test_the_host_approves_its_own_actions_and_a_client_cannot():
    theirs, hosts, clients = toys.build(), Approver(), Approver()
    async with session_with(theirs, options=RunOptions(approver=hosts)) as session:
        assert await paying(session, clients) == {"receipt": "paid 5"}
        hosts.answer = False
        with fails("PERMISSION_DENIED", "denied"):
            await paying(session, clients)
    async with session_with(theirs) as session:
        with fails("PERMISSION_DENIED", "nobody to ask"):
            await paying(session, clients)
        unconfirmed = session.describe("pay").model_copy(update={"confirm": False})
        with fails("PERMISSION_DENIED"):
            await flow_lsp.Action(unconfirmed, session=session).call().wait()
    assert (hosts.asked, clients.asked, theirs.seen["paid"]) == (2 * ONCE, [], 5)


async def test_a_host_can_leave_approvals_to_its_callers():
    theirs, clients, events = toys.build(), Approver(), []
    async with session_with(theirs, asks_callers=True) as session:
        options = RunOptions(approver=clients, listeners=[events.append])
        assert await session.run(PAYS.replace("call", "run"), run_options=options)
        for approver, why in ((Approver("yes"), "denied"), (None, "nobody to ask")):
            with fails("PERMISSION_DENIED", why):
                await paying(session, approver)
    assert (clients.asked, theirs.seen["paid"]) == (ONCE, 5)
    assert [e.approved for e in events if isinstance(e, flow.ApprovalDecided)] == [True]


async def test_a_clients_action_is_approved_by_the_client():
    mine, hosts, clients = toys.build(), Approver(), Approver()
    async with session_with(ActionRegistry(), mine, options=RunOptions(approver=hosts)) as session:
        assert await session.run(PAYS, run_options=RunOptions(approver=clients))
        with fails("PERMISSION_DENIED", "nobody to ask"):
            await session.run(PAYS)
    assert (hosts.asked, clients.asked, mine.seen["paid"]) == ([], ONCE, 5)


async def test_a_callers_own_wish_for_approval_holds_too():
    mine, theirs, approver = ActionRegistry(), toys.build(), Approver(False)
    mine.register("double", theirs.get_schema("double"), confirm=True)
    async with session_with(theirs) as session:
        options = RunOptions(peer=session, approver=approver)
        with fails("PERMISSION_DENIED"):
            await flow.register("flow f { call double(n: 1) }", mine).main.invoke(
                run_options=options
            )
    assert approver.asked == [("double", {"n": 1})]
