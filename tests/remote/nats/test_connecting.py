"""Reaching a server: files of credentials, its permissions, and the addresses of a cluster."""

import asyncio
import json
from base64 import urlsafe_b64encode

import nkeys
import pytest
import trustme

from flow_lsp import Action
from flow_lsp.remote.nats import broker, pool
from flow_lsp.remote.nats.broker import Broker
from tests.remote import toys
from tests.remote.hosts import called, connect, fails, until
from tests.remote.nats.servers import Nats, worker

KINDS = nkeys.PREFIX_BYTE_OPERATOR, nkeys.PREFIX_BYTE_ACCOUNT, nkeys.PREFIX_BYTE_USER
OPERATOR, ACCOUNT, USER = (nkeys.encode_seed(bytes([kind]) * 32, kind) for kind in KINDS)


def public(seed):
    return nkeys.from_seed(bytearray(seed)).public_key.decode()


def jwt(issuer, subject, **facts):
    def encoded(data):
        return urlsafe_b64encode(data).rstrip(b"=")

    claims = {"iss": public(issuer), "sub": public(subject), "nats": facts | {"version": 2}}
    parts = {"typ": "JWT", "alg": "ed25519-nkey"}, claims
    signed = b".".join(encoded(json.dumps(part).encode()) for part in parts)
    return (signed + b"." + encoded(nkeys.from_seed(bytearray(issuer)).sign(signed))).decode()


def section(title, text):
    return f"-----BEGIN {title}-----\n{text}\n------END {title}------\n\n"


NO_LIMITS = {"subs": -1, "data": -1, "payload": -1}
USER_JWT = section("NATS USER JWT", jwt(ACCOUNT, USER, type="user", **NO_LIMITS))
USER_SEED = section("USER NKEY SEED", USER.decode())
ACCOUNT_JWT = jwt(OPERATOR, ACCOUNT, type="account", limits=NO_LIMITS | {"conn": -1})
WITH_AN_OPERATOR = f"""
operator: "{jwt(OPERATOR, OPERATOR, type="operator")}"
resolver: MEMORY
resolver_preload: {{ {public(ACCOUNT)}: "{ACCOUNT_JWT}" }}
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
async def test_a_credentials_file_is_read_for_each_connection(tmp_path, monkeypatch, newline):
    (file := tmp_path / "user.creds").write_text(USER_JWT + USER_SEED, newline=newline)
    monkeypatch.setenv("NATS_CREDS", str(file))
    async with Nats(tmp_path, WITH_AN_OPERATOR) as nats, worker(nats.url, toys.build()) as host:
        file.write_text("")
        await nats.stop()
        await nats.start()
        await until(lambda: "NATS_CREDS" in str(host._broker.client.last_error))
        file.write_text(USER_JWT + USER_SEED)
        await until(lambda: host._broker.client.is_connected)
        async with connect(nats.url) as session:
            assert await called(session, "double", n=2) == {"result": [4]}


@pytest.mark.parametrize(
    ("variable", "content"),
    [
        ("NATS_CREDS", USER_SEED),
        ("NATS_CREDS", USER_JWT),
        ("NATS_NKEY", USER.decode()[:-1]),
        ("NATS_NKEY", public(USER)),
        ("NATS_CA", ""),
        ("NATS_CERT", ""),
    ],
    ids=["no JWT", "no seed", "a short seed", "a public key", "no authority", "no certificate"],
)
async def test_a_wrong_file_is_named_by_its_variable(
    nats, tmp_path, monkeypatch, variable, content
):
    (file := tmp_path / "file").write_text(content)
    for value in (str(file), USER.decode()):
        monkeypatch.setenv(variable, value)
        with fails("INVALID_ARGUMENT", f"`{variable}` must name a file") as caught:
            async with connect(nats.url):
                pass
        assert value not in str(caught.value)


async def test_the_end_of_a_secure_connection_logs_nothing(tmp_path, monkeypatch, caplog):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    own = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    own.write_to_path(tmp_path / "own.pem")
    monkeypatch.setenv("NATS_CA", str(tmp_path / "ca.pem"))
    async with Nats(tmp_path, "tls { cert_file: own.pem, key_file: own.pem }") as nats:
        async with connect(nats.url):
            pass
    assert caplog.messages == []


async def test_what_the_permissions_refuse_is_told(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "_NOBODY_SECONDS", 0)
    user = '{user: me, password: p, permissions: {publish: {deny: "flow.v1.call.>"}}}'
    async with Nats(tmp_path, f"authorization {{ users: [{user}] }}") as nats:
        async with connect(nats.url.replace("//", "//me:p@"), silence_seconds=2) as session:
            with fails("UNAVAILABLE", "permissions violation for publish"):
                await Action(toys.schema("who"), session=session).call().wait()


async def test_a_server_of_a_cluster_that_fails_is_passed_over(nats, monkeypatch):
    monkeypatch.setattr(broker, "shuffle", lambda servers: None)
    async with await asyncio.start_server(lambda _, out: out.close(), "127.0.0.1", 0) as broken:
        first = f"nats://127.0.0.1:{broken.sockets[0].getsockname()[1]}"
        async with worker(nats.url, toys.build()), connect(f"{first},{nats.url}") as session:
            assert await called(session, "double", n=2) == {"result": [4]}
        with fails("UNAVAILABLE", "cannot be reached"):
            async with connect(f"{first},{first}"):
                pass


async def test_any_address_of_a_cluster_may_ask_for_tls(nats):
    with fails("UNAVAILABLE", "secure"):
        async with connect(f"{nats.url},{nats.url.replace('nats:', 'tls:')}"):
            pass


async def test_any_address_of_a_cluster_may_have_the_credentials(tmp_path):
    async with Nats(tmp_path, "authorization { token: sesame }") as nats:
        secret = nats.url.replace("//", "//sesame@")
        async with worker(f"{nats.url},{secret}", toys.build()), connect(secret) as session:
            assert await called(session, "double", n=2) == {"result": [4]}
        with fails("UNAUTHENTICATED"):
            async with connect(f"{nats.url},{nats.url}"):
                pass


async def test_any_address_of_a_cluster_may_name_the_group():
    for first, second in (("/red", ""), ("", "/red"), ("/red", "/red/")):
        assert Broker(f"nats://a{first},nats://b{second}").service == "flow-red"
    with fails("INVALID_ARGUMENT", "different groups"):
        Broker("nats://a/red,nats://b/blue")
