"""`flow ui` and `flow replay`, short of a browser."""

import json
import sqlite3
import ssl
from contextlib import closing
from pathlib import Path

import pytest
import trustme
from websockets.asyncio.client import connect

from flow_lsp.chat import Chat
from flow_lsp.cli.main import main
from tests.cli.commands import CLEAN, MISSPELT, SCRIPTS, save
from tests.remote.hosts import PEEK
from tests.ui.serving import ROOT, serving
from tests.ui.test_server import BEARER, TOKEN, Client, socket_of

TRACE = (ROOT / "tests/runtime/tracing/v1.jsonl").read_bytes()


@pytest.fixture
def flow(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main(arguments), capsys.readouterr().err)


async def test_it_offers_the_flows_of_the_folder_and_keeps_a_given_token_quiet(tmp_path):
    save(tmp_path, {"a.flow": CLEAN, "sub/b.flow": MISSPELT})
    command = SCRIPTS / "flow", "ui", "--port", "0"
    with serving(*command, cwd=tmp_path, FLOW_TOKEN="given-token") as address:
        assert address.startswith("http://127.0.0.1:") and "given" not in address
        headers = {"Authorization": "Bearer given-token"}
        async with connect(
            f"ws{address[4:]}socket", additional_headers=headers, proxy=None
        ) as socket:
            await socket.send('{"id": 1, "ask": "overview"}')
            flows = json.loads(await socket.recv())["result"]["flows"]
    assert [(each["file"], each["runs"], each["chats"]) for each in flows] == [
        ("a.flow", True, True),
        ("sub/b.flow", False, False),
    ]
    assert (tmp_path / ".flow-lsp/.gitignore").read_text() == "*\n"


async def test_over_tls_a_form_calls_a_peer(tmp_path):
    far = 'flow far {\n  out text: string\n  "from afar" -> text\n}\n'
    near = "flow near {\n  out text: string\n  asked = call far()\n  asked.text -> text\n}\n"
    save(tmp_path, {"far/far.flow": far, "near/near.flow": near})
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    certificate = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    certificate.write_to_path(tmp_path / "tls.pem")

    def start(folder, *words):
        return serving(SCRIPTS / "flow", *words, "--port=0", cwd=tmp_path / folder, FLOW_TOKEN="t")

    with (
        start("far", "gateway", "far.flow") as peer,
        start("near", "ui", "--peer", peer, "--tls-cert", "../tls.pem") as address,
    ):
        shown = {"additional_headers": {"Authorization": "Bearer t"}, "proxy": None}
        # The threaded client now and then stalls in its handshake over TLS.
        async with connect(f"ws{address[4:]}socket", ssl=trust, **shown) as socket:

            async def ask(name, **fields):
                await socket.send(json.dumps({"id": 1, "ask": name, **fields}))
                return json.loads(await socket.recv())["result"]

            run, news = await ask("start", flow="near"), {"version": -1, "status": None}
            while not news["status"]:
                news = await ask("follow", run=run, version=news["version"])
    assert news["outputs"][0]["previews"] == ["from afar"]


def test_nothing_is_served_without_a_flow(flow):
    assert flow("ui") == (2, ".: there is no .flow file\n")


def test_a_newer_database_is_refused_and_left_as_it_is(flow):
    save(".", {"a.flow": CLEAN})
    Chat(database="new.db").close()
    with closing(sqlite3.connect("new.db")) as sql:
        sql.execute("PRAGMA user_version = 2")
    before = Path("new.db").read_bytes()
    status, error = flow("ui", "--database", "new.db")
    assert (status, "new.db: its schema version is 2" in error) == (2, True)
    assert Path("new.db").read_bytes() == before


def test_a_trace_that_is_cut_off_is_replayed_with_a_remark(flow):
    save(".", {"cut.jsonl": TRACE[:-20]})
    status, error = flow("replay", "cut.jsonl")
    assert (status, "ends before its run did" in error) == (0, True)
    assert '"isCutOff":true' in Path("cut.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TRACE.replace(b"trace/v1", b"trace/v2"), "its format is 'flow.trace/v2'"),
        (b"", "not a trace"),
        (CLEAN.encode(), "not a trace"),
    ],
)
def test_what_is_not_our_trace_is_refused(flow, content, cause):
    save(".", {"run.jsonl": content})
    status, error = flow("replay", "run.jsonl", "-o", "run.html")
    assert (status, cause in error, Path("run.html").exists()) == (2, True, False)


def test_a_trace_is_never_overwritten(flow):
    save(".", {"run.html": TRACE})
    assert flow("replay", "run.html")[0] == 2
    assert Path("run.html").read_bytes() == TRACE


def test_the_other_servers_take_a_folder_too(flow):
    save(".", {"flows/a.flow": CLEAN, "flows/sub/b.flow": CLEAN})
    status, error = flow("mcp", "flows")
    assert (status, "a.flow" in error, "b.flow" in error) == (2, True, True)


@pytest.mark.parametrize(("flags", "code"), [([], "NOT_FOUND"), (["--root", "."], "OK")])
async def test_its_flows_have_file_actions_only_with_a_root(tmp_path, flags, code):
    save(tmp_path, {"peek.flow": PEEK, ".env": "private"})
    with serving(SCRIPTS / "flow", "ui", "--port=0", *flags, cwd=tmp_path, FLOW_TOKEN=TOKEN) as url:
        async with socket_of(url.rstrip("/"), additional_headers=BEARER) as socket:
            page = Client(socket, url)
            [peek] = (await page.ask("overview"))["flows"]
            ended = await page.until(await page.ask("start", flow=peek["key"], inputs={}))
    assert (ended["status"]["code"], "private" in str(ended)) == (code, code == "OK")
