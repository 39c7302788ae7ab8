"""Launching, output, time, approvals and ending."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.debug.client import Client, Refused

ECHO = """
    flow main {
      in  text:  string
      in  other: any
      in  price: decimal
      in  waits: duration stream
      in  pairs: list[integer] stream
      out all:   any
      [text, other, price, (waits | sum), (pairs | count)] -> all
    }
"""


def test_inputs_are_json_and_a_stream_is_a_list(debug):
    client = debug(ECHO)
    inputs = {"text": "[1]", "other": "42", "price": "0.10", "waits": ["1s", "2m"], "pairs": [[1]]}
    client.launch(inputs=inputs, args=["-q"])
    assert client.status() == 0, client.output
    assert client.output == 'all: ["[1]", "42", 0.10, "2m1s", 1]\n'


@pytest.mark.parametrize(
    ("arguments", "status", "told"),
    [
        ({"inputs": {"text": 5}}, 1, "`text`"),
        ({"inputs": {"txet": "a"}}, 1, "`txet`"),
        ({"args": ["--no-such-flag"]}, 2, "--no-such-flag"),
        ({"program": "absent.flow"}, 2, "absent.flow"),
        ({"flow": "mian"}, 2, "only `main`"),
    ],
)
def test_a_run_that_cannot_start_ends_as_flow_run_does(debug, arguments, status, told):
    client = debug(ECHO)
    client.launch(**arguments)
    assert client.status() == status and told in client.output


def test_a_handlers_timeout_cancels_only_its_own_task(debug):
    client = debug("""
        flow main {
          out o: any
          [1, 2, 3] | flatten | map impatient(it) parallel 3 | collect -> o
        }
    """)
    client.launch(args=["-q"])
    assert client.status() == 0 and client.output == "o: [-1, 2, -3]\n"


def test_wrong_requests_are_refused_and_the_session_goes_on(debug):
    client = debug("flow { out exit_code: integer\n argc + 1 -> exit_code }")
    for command, arguments, told in [
        ("launch", {}, "`program`"),
        ("launch", {"program": "main.flow", "inputs": [1]}, "inputs"),
        ("launch", {"program": "main.flow", "cwd": "/no/such"}, "not a folder"),
        ("launch", {"program": "main.flow", "breakpoints": ["main.flow"]}, "FILE:LINE"),
        ("setBreakpoints", {"source": {}}, "needs a file"),
        ("evaluate", {"expression": "1"}, "not stopped"),
        ("variables", {"variablesReference": "x"}, "wrong"),
        ("stepBack", {}, "no request"),
    ]:
        with pytest.raises(Refused, match=told):
            client.request(command, **arguments)
    client.launch(args=["--", "a", "b"])
    assert client.status() == 4


def test_the_command_refuses_what_is_no_message():
    command = [Path(sys.executable).with_name("flow"), "debug"]
    done = subprocess.run(command, input="hello\n\n", capture_output=True, text=True, timeout=60)
    assert done.returncode == 2 and "Content-Length" in done.stderr


def test_no_debug_stops_nowhere_and_approves_nothing(debug):
    client = debug("flow main {\n run pay(amount: 1)\n}")
    client.break_at("run pay")
    client.launch(noDebug=True, stopOnEntry=True)
    assert client.status() == 1 and "PERMISSION_DENIED" in client.output


def test_permissions_are_those_of_flow_run(debug, root):
    client = debug('flow main {\n run write_file(path: "made", content: "x")\n}')
    client.launch(filters=[])
    assert client.status() == 1 and "--allow-write" in client.output
    assert not (root / "made").exists()


def test_a_stop_counts_for_no_timeout_and_a_handler_goes_on_while_its_value_waits(debug, root):
    client = debug("""
        flow main {
          in  numbers: integer stream
          out lists:   any stream
          out said:    string
          out brief:   bool
          let started = now()
          let due = round(seconds(started + 3s - time(0)) * 1000) as integer
          later = node()
          late = run gated() timeout 3s
          late.result -> said
          run write_stdout(content: later | text) with "x-a11-deadline": due
          numbers
            | map nested(it)
            | timeout 3s
            | batch 3 within 3s
            -> lists, later
          now() - started < 3s -> brief after later
        }
    """)
    client.break_at(("# inner", {"hitCondition": "2"}), file="app.py")
    client.launch(inputs={"numbers": [1, 2, 3]}, args=["--timeout", "3s"])
    assert client.next_stop(), client.output
    (root / "go").touch()
    client.until(lambda: "gated is done é" in client.output)
    time.sleep(3.1)
    assert "said:" not in client.output
    client.go()
    assert client.status() == 0, client.output
    for line in ("lists: [2, 4, 6]", "said: done", "brief: true"):
        assert line in client.output


def test_approvals_are_asked_one_at_a_time_and_continue_denies(debug):
    client = debug("""
        flow main {
          out paid: integer stream
          [1, 2, 3] | flatten | try map pay(it) parallel 3 -> paid
        }
    """)
    client.launch()
    for amount, answer in (("1", "yes"), ("2", None), ("3", "no")):
        assert client.next_stop()["reason"] == "approval", client.output
        assert client.shown("To approve") == {"amount": amount} and client.evaluate("it") == amount
        with pytest.raises(Refused):
            client.evaluate("yes", "hover")
        client.evaluate(answer, "repl") if answer else client.go()
    assert client.status() == 0
    assert client.output.count("paid: ") == 1 and "paid: 1" in client.output
    assert "`pay` needs approval for {amount: 2}" in client.output


@pytest.mark.parametrize("command", ["terminate", "disconnect"])
def test_ending_a_stopped_run_cancels_its_handlers_and_starts_nothing_more(debug, root, command):
    client = debug("""
        flow main {
          run hang()
          done = run slow()
          log warning "too far" after done
        }
    """)
    client.break_at("too far")
    client.launch(args=["-q"])
    client.next_stop()
    client.request(command)
    assert client.status() == 130 and (root / "cancelled").exists()
    assert "too far" not in client.output


def test_python_stops_in_a_handler(debug, root):
    client = debug('flow main {\n out o: integer\n p = run price(sku: "tea")\n p.result -> o\n}')
    client.launch(python=True)
    (address,) = client.until(lambda: client.seen("flow/attachPython"))
    with socket.create_connection((address["host"], address["port"])) as link:
        python = Client(root, link.makefile("rb"), link.makefile("wb"))
        python.checks = False
        python.request("initialize", adapterID="debugpy")
        python.send("attach", connect=address)
        python.until(lambda: python.seen("initialized"))
        python.break_at('{"tea": 4}', file="app.py")
        python.request("configurationDone")
        assert python.next_stop() and python.evaluate("sku") == "'tea'"
        for stopped in (True, False):  # It is answered although the event loop stands still.
            client.request("flow/pythonStopped", stopped=stopped)
        python.go()
        assert client.status() == 0 and "o: 4" in client.output
        python.close()
