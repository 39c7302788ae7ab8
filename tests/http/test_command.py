"""`flow serve` as a process."""

import os
import signal
import ssl
import subprocess
from contextlib import contextmanager

import httpx
import pytest
import trustme

from tests.cli.commands import SCRIPTS, command, save
from tests.parity.cases import SOURCE as TYPED

TOKEN = "token-3b1f6c0d9e"
FLOWS = """
flow nap {
  in  length: duration required
  out said:   string stream
  "before" -> said
  pause = run sleep_for(duration: length)
  "after" -> said after pause
}

flow peek {
  out text: string
  file = run read_file(path: "main.flow")
  file.text -> text
}
"""


@contextmanager
def served(folder, *flags, source=FLOWS, verify=True):
    save(folder, {"main.flow": source})
    words = [SCRIPTS / "flow", "serve", "main.flow", "--port", "0", *flags]
    env = os.environ | {"FLOW_TOKEN": TOKEN}
    with (
        open(folder / "log", "a") as log,
        subprocess.Popen(words, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=log) as server,
    ):
        try:
            address = server.stdout.readline().decode().removeprefix("Listening on ").strip()
            assert address, (folder / "log").read_text()
            headers = {"Authorization": f"Bearer {TOKEN}"}
            with httpx.Client(
                base_url=address, headers=headers, timeout=30, trust_env=False, verify=verify
            ) as client:
                yield server, client
        finally:
            server.kill()


def outcome(client, run_id):
    client.get(f"/runs/{run_id}/events")
    return client.get(f"/runs/{run_id}").json()


def test_it_wants_its_token_reads_no_file_and_answers_a_listed_origin(tmp_path):
    with served(tmp_path, "--allow-origin", "https://app.example") as (_, client):
        assert client.base_url.host == "127.0.0.1"
        assert client.get("/openapi.json", headers={"Authorization": "Bearer x"}).status_code == 401
        run = outcome(client, client.post("/flows/peek/runs").json()["id"])
        assert run["state"] == "failed" and "--root" in run["status"]["message"]
        for origin, status in (("https://app.example", 200), ("https://other.example", 400)):
            asking = {"Origin": origin, "Access-Control-Request-Method": "POST"}
            assert client.options("/flows/nap/runs", headers=asking).status_code == status
    log = (tmp_path / "log").read_text()
    assert "its runs will fail" in log and TOKEN not in log
    assert command("flow", "runs", "resume", run["id"], cwd=tmp_path).returncode == 0
    with served(tmp_path, "--root", ".", "--flow", "peek", "--trace", "traces") as (_, client):
        assert outcome(client, run["id"])["outputs"] == {"text": FLOWS}
        assert client.post("/flows/nap/runs", json={"length": "1s"}).status_code == 404
    assert os.listdir(tmp_path / "traces") == [f"{run['id']}.jsonl"]


def test_sigterm_ends_the_streams_and_leaves_the_runs_queued(tmp_path):
    authority = trustme.CA()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    authority.configure_trust(trust := ssl.create_default_context())
    flags = "--drain-seconds", "0", "--tls-cert", "pem"
    with served(tmp_path, *flags, verify=trust) as (server, client):
        run_id = client.post("/flows/nap/runs", json={"length": "1h"}).json()["id"]
        with client.stream("GET", f"/runs/{run_id}/events") as stream:
            lines = stream.iter_lines()
            assert any("before" in line for line in lines)
            server.send_signal(signal.SIGTERM)
            assert server.wait(30) == 0
    assert "queued" in command("flow", "runs", "list", cwd=tmp_path).stdout
    assert "Traceback" not in (tmp_path / "log").read_text()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--flow", "np"], "there is no flow `np`"),
        (["--store", "main.flow"], "cannot be used"),
        (["--host", "a" * 300], "cannot listen"),
    ],
)
def test_a_wrong_flag_is_one_line(tmp_path, flags, said):
    save(tmp_path, {"main.flow": FLOWS})
    done = command("flow", "serve", "main.flow", "--port", "0", *flags, cwd=tmp_path)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert said in done.stderr


def test_schemathesis_finds_nothing(tmp_path):
    money = "flow pay {\n  in  due: decimal stream\n  out sum: decimal\n  due | sum -> sum\n}\n"
    with served(tmp_path, source=TYPED + money) as (_, client):
        done = subprocess.run(
            [SCRIPTS / "schemathesis", "run", f"{client.base_url}/openapi.json", "--checks=all",
             "--header", f"Authorization: Bearer {TOKEN}", "--max-examples=10", "--seed=1"],
            cwd=tmp_path, capture_output=True, text=True, timeout=300,
        )  # fmt: skip
    assert done.returncode == 0, done.stdout
