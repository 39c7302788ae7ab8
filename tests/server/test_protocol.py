"""The life cycle and the order of work. A server in this process reads a prepared conversation."""

import io
import json
import os
import re
import subprocess
from threading import Thread

import pytest

from flow_lsp.base.version import VERSION
from flow_lsp.server.handlers import assistance, new_server
from tests.server.editor import COMMAND

URI = "untitled:a"
AT = {"textDocument": {"uri": URI}, "position": {"line": 0, "character": 5}}


def request(id_, method, params=None):
    return {"jsonrpc": "2.0", "id": id_, "method": method, "params": params}


def notice(method, params=None):
    return {"jsonrpc": "2.0", "method": method, "params": params}


def change(version, text):
    document = {"uri": URI, "version": version}
    params = {"textDocument": document, "contentChanges": [{"text": text}]}
    return notice("textDocument/didChange", params)


HELLO = request("hello", "initialize", {"capabilities": {}})
OPEN = notice(
    "textDocument/didOpen",
    {"textDocument": {"uri": URI, "languageId": "flow", "version": 1, "text": "flow a {}"}},
)


def framed(messages):
    bodies = (each if isinstance(each, bytes) else json.dumps(each).encode() for each in messages)
    return b"".join(b"Content-Length: %d\r\n\r\n%b" % (len(body), body) for body in bodies)


class Transcript(io.BytesIO):
    """What the server says. It hangs up once that holds `last`."""

    def __init__(self, last, hang_up):
        super().__init__()
        self._last, self._hang_up = last.encode(), hang_up

    def flush(self):
        if self._last in self.getvalue():
            self._hang_up()


def converse(*messages, last='"id": "last"'):
    """All are waiting before the first is served."""
    server = new_server()
    for message in messages:
        server.protocol.handle_message(message)
    reading, writing = os.pipe()
    with open(writing, "wb") as editor:
        said = Transcript(last, editor.close)
        serving = Thread(target=server.serve, args=(open(reading, "rb"), said))  # noqa: SIM115
        serving.start()
        serving.join(30)
    return parsed(said.getvalue())


def parsed(output):
    return [json.loads(body) for body in re.split(rb"Content-Length:.*\s+.*\s+", output)[1:]]


def outcomes(said):
    """The error code of each answer, or None, in the order of answering."""
    answers = (each for each in said if "method" not in each)
    return [(each["id"], each.get("error", {}).get("code")) for each in answers]


def test_version():
    assert subprocess.check_output([*COMMAND, "--version"], text=True) == f"flow-lsp {VERSION}\n"


def test_values_of_a_later_protocol_are_passed_over():
    text_document = {
        "hover": {"contentFormat": ["asciidoc", "markdown"]},
        "completion": {"completionItemKind": {"valueSet": list(range(1, 40))}},
        "publishDiagnostics": {"tagSupport": {"valueSet": [1, 9]}},
    }
    hello = {"capabilities": {"textDocument": text_document}, "trace": "compact"}
    said = converse(
        *(request(1, "initialize", hello), OPEN),
        request(2, "textDocument/completion", {**AT, "context": {"triggerKind": 9}}),
        {"jsonrpc": "2.0", "id": 3, "method": "later/method"},
        request("last", "textDocument/hover", AT),
    )
    assert outcomes(said) == [(1, None), (2, None), (3, -32601), ("last", None)]
    assert said[-1]["result"]["contents"]["kind"] == "markdown"


def test_a_whole_life_with_bad_messages_in_it():
    messages = [
        *(request(1, "textDocument/hover", AT), OPEN, HELLO, {**HELLO, "id": 2}),
        *(b"{ not json", b"[]", request(3, "no/such"), notice("$/unknown")),
        *(request(4, "textDocument/hover", {}), {"id": 5, "method": "shutdown"}),
        *(change(2, "never opened"), request(6, "textDocument/hover", AT)),
        *(request(7, "shutdown"), request(8, "textDocument/hover", AT), notice("exit")),
    ]
    done = subprocess.run(COMMAND, input=framed(messages), capture_output=True, timeout=60)
    assert outcomes(parsed(done.stdout)) == [
        *((1, -32002), ("hello", None), (2, -32600), (None, -32700), (None, -32600), (3, -32601)),
        *((4, -32602), (5, -32600), (6, None), (7, None), (8, -32600)),
    ]
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("ending", [[notice("exit")], []], ids=["exit", "the editor is gone"])
def test_an_end_without_shutdown_is_a_failure(ending):
    done = subprocess.run(COMMAND, input=framed([HELLO, *ending]), capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (1, b"")


def test_only_the_newest_text_is_checked():
    said = converse(HELLO, OPEN, change(2, "flow"), change(3, "flow b {}"), last="publish")
    assert [each["params"]["version"] for each in said if "method" in each] == [3]


def test_a_cancelled_request_is_not_worked_on():
    hovers = (request(id_, "textDocument/hover", AT) for id_ in (1, "last"))
    said = converse(HELLO, OPEN, *hovers, notice("$/cancelRequest", {"id": 1}))
    assert outcomes(said)[1:] == [(1, -32800), ("last", None)]


def test_a_failure_is_logged_and_survived(monkeypatch):
    monkeypatch.setattr(assistance, "hover", lambda cursor: 1 / 0)
    asked = request(1, "textDocument/hover", AT), request("last", "textDocument/definition", AT)
    said = converse(HELLO, OPEN, *asked)
    assert outcomes(said)[1:] == [(1, -32603), ("last", None)]
    (logged,) = (each for each in said if each.get("method") == "window/logMessage")
    assert "ZeroDivisionError" in logged["params"]["message"]


def test_a_request_that_needs_the_index_lets_others_pass(tmp_path, monkeypatch):
    monkeypatch.setattr("flow_lsp.server.server._PAUSE_SECONDS", 0)
    (tmp_path / "b.flow").write_text("flow b {}")
    said = converse(
        request("hello", "initialize", {"capabilities": {}, "rootUri": tmp_path.as_uri()}),
        OPEN,
        request("last", "workspace/symbol", {"query": "b"}),
        request("outdated", "textDocument/rename", {**AT, "newName": "c"}),
        change(2, "flow z {}"),
        request("quick", "textDocument/hover", AT),
    )
    assert outcomes(said)[1:] == [("outdated", -32801), ("quick", None), ("last", None)]
    assert [each["name"] for each in said[-1]["result"]] == ["b"]


def test_the_server_ends_when_the_editor_has_gone_though_its_input_is_open():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as editor:
        hello = request(1, "initialize", {"capabilities": {}, "processId": editor.pid})
        with subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            server.stdin.write(framed([hello]))
            server.stdin.flush()
            server.stdout.readline()
            editor.kill()
            assert server.wait(30) == 1
